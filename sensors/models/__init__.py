from sensors.models.catalogue import OwnIndex, OwnPlatform, OwnSensor
from sensors.models.features import Extraction, LinkChoice
from sensors.models.flights import DerivedFile, Flight, FlightFile, Upload

__all__ = [
    "DerivedFile",
    "Extraction",
    "Flight",
    "FlightFile",
    "LinkChoice",
    "OwnIndex",
    "OwnPlatform",
    "OwnSensor",
    "Upload",
]
