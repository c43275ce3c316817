"""The built-in sensors, and the roles that their bands play in indices."""

import re
from dataclasses import dataclass
from typing import Literal

ROLES = ("blue", "green", "red", "rededge", "rededge2", "nir", "swir1", "swir2")


@dataclass(frozen=True)
class SensorBand:
    name: str
    role: str = ""


@dataclass(frozen=True)
class Sensor:
    """Where two bands share a role, the first that a flight has takes it."""

    key: str
    name: str
    kind: Literal["spectral", "covariates"]
    bands: tuple[SensorBand, ...] = ()

    def band_called(self, text: str) -> str | None:
        """The band that a file's description or a user's word stands for: 'B4', 'b04' and 'Red' are all B04."""
        wanted = _squeeze(text)
        for band in self.bands:
            if wanted == _squeeze(band.name):
                return band.name
        return next((band.name for band in self.bands if band.role and wanted == band.role), None)


def _squeeze(text: str) -> str:
    squeezed = re.sub(r"^b0", "b", re.sub(r"[^a-z0-9]", "", text.lower()))
    return {"re": "rededge", "rededge1": "rededge", "nearinfrared": "nir"}.get(squeezed, squeezed)


def _named_by_role(*roles: str) -> tuple[SensorBand, ...]:
    return tuple(SensorBand(role, role) for role in roles)


_SENTINEL_2 = {
    "B01": "", "B02": "blue", "B03": "green", "B04": "red", "B05": "rededge", "B06": "rededge2", "B07": "",
    "B08": "nir", "B8A": "nir", "B09": "", "B11": "swir1", "B12": "swir2", "SCL": "",
}  # fmt: skip

SENSORS = {
    sensor.key: sensor
    for sensor in [
        Sensor("multispectral", "Multispectral camera", "spectral", _named_by_role(*ROLES)),
        Sensor("p4-multispectral", "DJI P4 Multispectral", "spectral", _named_by_role(*ROLES[:4], "nir")),
        Sensor("sentinel-2", "Sentinel-2 L2A", "spectral", tuple(SensorBand(*band) for band in _SENTINEL_2.items())),
        Sensor("covariates", "Covariate grids", "covariates"),
    ]
}
