"""Maps made from model runs."""
