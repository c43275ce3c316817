"""PostgreSQL with PostGIS, and Valkey, run from the installation's home on private Unix sockets."""
