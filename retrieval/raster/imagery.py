"""A flight's files, ready to be read."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from retrieval.raster.datasets import OpenFiles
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

    @property
    def _rasters(self) -> Sequence[Path]:
        return [self.derived[SURFACE_FILE]] if self.layout.cloud else self.paths

    def reader(self, layer: int, wanted: Collection[str] | None = None, files: OpenFiles | None = None) -> LayerReader:
        return LayerReader(
            self.layout.layers[layer], files or self._rasters, self.derived.get(mask_name(layer)), wanted
        )

    def readers(self, wanted: Collection[str] | None) -> Iterator[LayerReader]:
        """Of the layers with any of these bands, one after another."""
        with closing(OpenFiles(self._rasters)) as files:
            for layer in self.layers_with(wanted):
                with self.reader(layer, wanted, files) as reader:
                    yield reader

    def layers_with(self, bands: Collection[str] | None) -> list[int]:
        layers = enumerate(self.layout.layers)
        return [number for number, layer in layers if bands is None or any(band.name in bands for band in layer.bands)]
