"""The index library. Indices are computed from a footprint's mean reflectances, not averaged over its pixels."""

from dataclasses import dataclass
from functools import cached_property

from retrieval.spectral.formula import Formula


@dataclass(frozen=True)
class Index:
    name: str
    text: str

    @cached_property
    def formula(self) -> Formula:
        return Formula(self.text)


INDICES = {
    index.name: index
    for index in [
        Index("NDVI", "(nir - red) / (nir + red)"),
        Index("EVI", "2.5 * (nir - red) / (nir + 6 * red - 7.5 * blue + 1)"),
        Index("SAVI", "1.5 * (nir - red) / (nir + red + 0.5)"),
        Index("GNDVI", "(nir - green) / (nir + green)"),
        Index("NDRE", "(nir - rededge) / (nir + rededge)"),
        Index("NDMI", "(nir - swir1) / (nir + swir1)"),
        Index("NDWI", "(green - nir) / (green + nir)"),
    ]
}
