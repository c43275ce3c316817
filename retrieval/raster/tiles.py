"""Draws a flight as web map tiles."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.windows import Window

from retrieval import drawing
from retrieval.raster.layout import Band, Layer
from retrieval.raster.reader import LayerReader
from retrieval.raster.survey import OVERVIEW_STEP

TRUE_COLOUR = ("red", "green", "blue")
FALSE_COLOUR = ("nir", "red", "green")
GAMMA = 1.6


def default_bands(layer: Layer) -> list[Band]:
    by_role = {band.role: band for band in layer.bands}
    for roles in (TRUE_COLOUR, FALSE_COLOUR):
        if all(role in by_role for role in roles):
            return [by_role[role] for role in roles]
    return layer.measured_bands[:1]


def draw(layer: Layer, paths: Sequence[Path], overview: Path | None, z: int, x: int, y: int) -> bytes:
    bands = default_bands(layer)
    values = sample(layer, paths, overview, bands, layer.to_pixels(drawing.tile_points(z, x, y), drawing.WEB_MERCATOR))
    spans = np.array([band.percentiles for band in bands], float)
    if len(bands) == 1:
        return drawing.ramp_png(values[0], spans[0, 0], spans[0, 2], "greys_r")
    # One stretch for all three keeps the colours true to each other.
    return drawing.colour_png((values / (1.15 * spans[:, 2].max())).clip(0, 1) ** (1 / GAMMA))


def sample(
    layer: Layer, paths: Sequence[Path], overview: Path | None, bands: Sequence[Band], pixels: np.ndarray
) -> np.ndarray:
    """The nearest values to a tile's points, given in the layer's pixels, as (bands, rows, cols) with NaN for none."""
    values = np.full((len(bands), len(pixels)), np.nan)
    inside = ((pixels >= 0) & (pixels < (layer.width, layer.height))).all(axis=1)
    if inside.any():
        positions = [layer.measured_bands.index(band) for band in bands]
        at = pixels[inside].astype(int)
        if overview and np.ptp(at, axis=0).max() > OVERVIEW_STEP * drawing.TILE_PX * 0.6:
            values[:, inside] = _from_overview(overview, positions, at // OVERVIEW_STEP)
        else:
            with LayerReader(layer, paths) as reader:
                read = reader.read(_around(at))
            cols, rows = (at - at.min(axis=0)).T
            values[:, inside] = np.where(read.valid[rows, cols], read.values[positions][:, rows, cols], np.nan)
    return values.reshape(len(bands), drawing.TILE_PX, drawing.TILE_PX)


def _around(pixels: np.ndarray) -> Window:
    return Window(*pixels.min(axis=0).tolist(), *(np.ptp(pixels, axis=0) + 1).tolist())


def _from_overview(path: Path, positions: list[int], pixels: np.ndarray) -> np.ndarray:
    window = _around(pixels)
    size = np.minimum((window.width, window.height), 2 * drawing.TILE_PX)
    with rasterio.open(path, driver="GTiff") as dataset:
        read = dataset.read([position + 1 for position in positions], window=window, out_shape=size[::-1].tolist())
    cols, rows = ((pixels - pixels.min(axis=0) + 0.5) * size / (window.width, window.height)).astype(int).T
    return read[:, rows, cols]
