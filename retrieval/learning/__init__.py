"""Learners, their validation and their stored form. Only `training` imports the learning libraries."""
