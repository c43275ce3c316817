"""From a file as people save it to records: read a table, parse its rows, plan the changes."""
