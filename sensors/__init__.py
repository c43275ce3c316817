"""Flights, their imagery, and features at plots."""
