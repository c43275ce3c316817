"""How a flight's files fit together. This is what is stored with a flight, and all that reading it needs."""

from typing import Literal

import numpy as np
from affine import Affine
from pydantic import BaseModel

from retrieval import crs
from retrieval.errors import InputError

BandKind = Literal["reflectance", "number", "class", "scl"]


class HeldBack(InputError):
    """The files are readable, but using them would take a guess. The flight waits for an answer."""


class Band(BaseModel):
    name: str
    kind: BandKind
    role: str = ""
    # Found by the survey: the 2nd, 50th and 98th percentiles, and a class band's codes.
    percentiles: tuple[float, float, float] | None = None
    classes: list[int] = []


class Channel(BaseModel):
    """One band of one file: value = stored × scale + offset."""

    index: int
    band: str
    scale: float = 1
    offset: float = 0


class Piece(BaseModel):
    """One file's place on its layer, in the layer's pixels. Each of its own pixels is `factor` of those wide."""

    file: int
    channels: list[Channel]
    alpha: int | None = None
    col: int
    row: int
    width: int
    height: int
    factor: int = 1


class Layer(BaseModel):
    """Bands on one grid. A pixel is valid where all of them are, so that their means describe the same ground."""

    crs: str
    geotransform: tuple[float, float, float, float, float, float]
    width: int
    height: int
    bands: list[Band]
    pieces: list[Piece]

    @property
    def transform(self) -> Affine:
        return Affine(*self.geotransform)

    @property
    def measured_bands(self) -> list[Band]:
        return [band for band in self.bands if band.kind != "scl"]

    def to_crs(self, cols_rows: np.ndarray, target: str) -> np.ndarray:
        a, b, c, d, e, f = self.geotransform
        return crs.transform(cols_rows @ np.array([[a, d], [b, e]]) + [c, f], self.crs, target)

    def to_pixels(self, xy: np.ndarray, source: str) -> np.ndarray:
        a, b, c, d, e, f = self.geotransform
        with np.errstate(invalid="ignore"):
            return (crs.transform(xy, source, self.crs) - [c, f]) @ np.linalg.inv([[a, d], [b, e]])

    def pixel_m(self) -> float:
        """The shorter side of a pixel, on the ground."""
        system = crs.parse(self.crs)
        if system.is_projected:
            a, b, _, d, e, _ = self.geotransform
            return float(min(np.hypot(a, d), np.hypot(b, e)) * system.axis_info[0].unit_conversion_factor)
        middle = np.array([self.width, self.height]) / 2
        lon, lat = self.to_crs(middle + np.array([[1, 0], [0, 0], [0, 1]]), crs.LONLAT).T
        return float(min(crs.GEOD.line_lengths(lon, lat)))


class Layout(BaseModel):
    layers: list[Layer]

    @property
    def bands(self) -> list[Band]:
        return [band for layer in self.layers for band in layer.measured_bands]

    @property
    def roles(self) -> dict[str, str]:
        """The band that plays each role."""
        return {band.role: band.name for band in self.bands if band.role}

    @property
    def finest(self) -> Layer:
        return min(self.layers, key=Layer.pixel_m)
