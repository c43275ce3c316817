"""Point clouds: sorted into tiles, cleaned and normalised once, then measured under plots and map cells."""
