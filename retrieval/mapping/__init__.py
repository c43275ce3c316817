"""From a model and flights to a map."""
