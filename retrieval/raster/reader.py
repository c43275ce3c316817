"""Reads windows of a layer as calibrated values, with one mask of what is valid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

from retrieval.raster.files import open_raster
from retrieval.raster.layout import HeldBack, Layer, Piece

# No data, saturated, cloud shadow, cloud of medium and high probability, cirrus, snow.
MASKED_SCL_CLASSES = (0, 1, 3, 8, 9, 10, 11)
# Programs fill gaps with these whatever the nodata tag says, and with 1e20 or ±3.4e38.
FILL_VALUES = (-9999, -10000, -32767, -32768, -99999)
LARGEST_REAL_VALUE = 1e19
MAX_OPEN_FILES = 32
VALUES_PER_WINDOW = 4_000_000


@dataclass(frozen=True)
class Pixels:
    """`values` is (bands, rows, cols), for the layer's measured bands. They mean nothing where `valid` is false."""

    values: np.ndarray
    valid: np.ndarray


class LayerReader:
    def __init__(self, layer: Layer, paths: Sequence[Path]) -> None:
        self.layer = layer
        self._paths = paths
        self._open: dict[int, DatasetReader] = {}
        self._positions = {band.name: position for position, band in enumerate(layer.bands)}
        self._extents = np.array([(p.col, p.row, p.col + p.width, p.row + p.height) for p in layer.pieces])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for dataset in self._open.values():
            dataset.close()

    @property
    def window_side(self) -> int:
        """A power of two, which keeps windows in step with files' tiles and bounds memory whatever the bands."""
        return int(2 ** np.clip(np.log2(VALUES_PER_WINDOW / len(self.layer.bands)) // 2, 5, 10))

    def windows(self) -> Iterator[Window]:
        """The windows that hold any file, so that the empty land between tiles costs nothing."""
        side, corners = self.window_side, set[tuple[int, int]]()
        for left, top, right, bottom in self._extents.tolist():
            rows, cols = range(top // side * side, bottom, side), range(left // side * side, right, side)
            corners.update((row, col) for row in rows for col in cols)
        for row, col in sorted(corners):
            yield Window(col, row, min(side, self.layer.width - col), min(side, self.layer.height - row))

    def read(self, window: Window) -> Pixels:
        bands = self.layer.bands
        values = np.full((len(bands), window.height, window.width), np.nan)
        starts = np.maximum(self._extents[:, :2], (window.col_off, window.row_off))
        ends = np.minimum(self._extents[:, 2:], (window.col_off + window.width, window.row_off + window.height))
        for number in np.flatnonzero((starts < ends).all(axis=1)):
            piece, (left, top), (right, bottom) = self.layer.pieces[number], starts[number], ends[number]
            stored, good = self._read_piece(piece, range(left, right), range(top, bottom))
            rows = slice(top - window.row_off, bottom - window.row_off)
            cols = slice(left - window.col_off, right - window.col_off)
            for channel, plane in zip(piece.channels, stored, strict=True):
                target = values[self._positions[channel.band], rows, cols]
                calibrated = np.multiply(plane, channel.scale, dtype=float) + channel.offset
                np.copyto(target, calibrated, where=good & np.isnan(target))
        valid = ~np.logical_or.reduce(np.isnan(values))
        if "SCL" in self._positions and bands[self._positions["SCL"]].kind == "scl":
            valid &= ~np.isin(values[self._positions["SCL"]], MASKED_SCL_CLASSES)
            values = np.delete(values, self._positions["SCL"], axis=0)
        return Pixels(values, valid)

    def _read_piece(self, piece: Piece, cols: range, rows: range) -> tuple[np.ndarray, np.ndarray]:
        """Stored values and their validity, repeated to the layer's resolution: classes are never interpolated."""
        own_cols, own_rows = (np.array(cols) - piece.col) // piece.factor, (np.array(rows) - piece.row) // piece.factor
        window = Window(own_cols[0], own_rows[0], own_cols[-1] - own_cols[0] + 1, own_rows[-1] - own_rows[0] + 1)
        dataset = self._dataset(piece.file)
        try:
            stored = dataset.read([channel.index for channel in piece.channels], window=window)
            good = np.logical_and.reduce(_real(stored, dataset.nodata))
            if piece.alpha:
                good &= dataset.read(piece.alpha, window=window) > 0
            elif MaskFlags.per_dataset in dataset.mask_flag_enums[0]:
                good &= dataset.read_masks(1, window=window) > 0
        except rasterio.RasterioIOError:
            raise HeldBack(
                f"{self._paths[piece.file].name} is truncated or damaged. Copy or export it again."
            ) from None
        if self.layer.bands[self._positions[piece.channels[0].band]].kind == "reflectance":
            # Mosaics and Sentinel-2 pad with zeros, often with no tag to say so.
            good &= stored.any(axis=0)
        if piece.factor > 1:
            repeat = np.ix_(own_rows - own_rows[0], own_cols - own_cols[0])
            return stored[:, *repeat], good[repeat]
        return stored, good

    def _dataset(self, file: int) -> DatasetReader:
        if file not in self._open:
            if len(self._open) >= MAX_OPEN_FILES:
                self._open.pop(next(iter(self._open))).close()
            self._open[file] = open_raster(self._paths[file])
        return self._open[file]


def _real(stored: np.ndarray, nodata: float | None) -> np.ndarray:
    real = np.abs(stored) < LARGEST_REAL_VALUE if stored.dtype.kind == "f" else np.ones(stored.shape, bool)
    if nodata is not None and abs(nodata) < LARGEST_REAL_VALUE:
        real &= stored != nodata
    if stored.dtype.kind != "u" and (stored <= max(FILL_VALUES)).any():
        real &= ~np.isin(stored, FILL_VALUES)
    return real
