"""A flight's files, ready to be read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retrieval.raster.layout import Layout
from retrieval.raster.reader import LayerReader

SURFACE_FILE = "surface.tif"


def mask_name(layer: int) -> str:
    return f"mask-{layer}.tif"


def overview_name(layer: int) -> str:
    return f"overview-{layer}.tif"


@dataclass(frozen=True)
class Imagery:
    """`paths` are the files that were given, and `derived` those that the survey made, by name."""

    layout: Layout
    paths: Sequence[Path]
    derived: Mapping[str, Path] = field(default_factory=dict)

    def reader(self, layer: int, wanted: Collection[str] | None = None) -> LayerReader:
        paths = [self.derived[SURFACE_FILE]] if self.layout.cloud else self.paths
        return LayerReader(self.layout.layers[layer], paths, self.derived.get(mask_name(layer)), wanted)

    def layers_with(self, bands: Collection[str] | None) -> list[int]:
        layers = enumerate(self.layout.layers)
        return [number for number, layer in layers if bands is None or any(band.name in bands for band in layer.bands)]
