"""The science, free of Django: rasters, features, linking, learners, validation and prediction."""
