"""Campaigns, members and access, plots, samples, variables, measurements and sheets."""
