"""Raster flights: what the files say, how they fit together, and their values under plots and map cells."""
