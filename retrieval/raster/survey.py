"""One pass over a layer, which finds its valid ground and its range of values, and writes a copy to draw from."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import rasterio
import rasterio.features
import shapely
from affine import Affine
from rasterio.enums import Resampling
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from retrieval import crs
from retrieval.raster.layout import Band, HeldBack, Layer
from retrieval.raster.reader import LayerReader, Pixels

OVERVIEW_STEP = 4
# A layer no larger than this is drawn from its own files at every zoom.
OVERVIEW_ABOVE_PX = 1024
OUTLINE_PX = 512
SAMPLE_PIXELS = 50_000
MAX_CLASSES = 100


def survey(reader: LayerReader, overview: Path, progress: Callable[[float], None]) -> shapely.Geometry:
    """Fill in the bands' percentiles and classes, and return an outline, in lon/lat, that holds every valid pixel."""
    layer = reader.layer
    bands, windows = layer.measured_bands, list(reader.windows())
    coarse = -(-max(layer.width, layer.height) // OUTLINE_PX)
    touched = np.zeros((-(-layer.height // coarse), -(-layer.width // coarse)), np.uint8)
    stride = max(1, sum(window.width * window.height for window in windows) // SAMPLE_PIXELS) | 1
    samples = []
    with ExitStack() as stack:
        large = max(layer.width, layer.height) > OVERVIEW_ABOVE_PX
        copy = stack.enter_context(_create_overview(layer, overview)) if large else None
        for done, window in enumerate(windows):
            progress(done / len(windows))
            pixels = reader.read(window)
            rows, cols = np.nonzero(pixels.valid)
            touched[(rows + window.row_off) // coarse, (cols + window.col_off) // coarse] = 1
            samples.append(pixels.values[:, rows[::stride], cols[::stride]])
            if bands[0].kind == "class":
                _note_classes(bands[0], pixels.values[0, rows, cols])
            if copy and len(rows):
                _write_overview(copy, window, pixels)
        if copy:
            levels = int(np.ceil(np.log2(max(copy.shape) / 256)))
            copy.build_overviews([2**level for level in range(1, levels + 1)], Resampling.nearest)
    if not touched.any():
        raise HeldBack(f"No pixel is valid in '{bands[0].name}' and the bands beside it: all is nodata or cloud.")
    percentiles = np.percentile(np.hstack(samples), [2, 50, 98], axis=1)
    for band, (low, middle, high) in zip(bands, percentiles.T.tolist(), strict=True):
        band.percentiles = (low, middle, high)
    return _outline(layer, touched, coarse)


def _note_classes(band: Band, values: np.ndarray) -> None:
    found = np.union1d(band.classes, values)
    if len(found) > MAX_CLASSES or (found != found.round()).any():
        raise HeldBack(
            f"'{band.name}' is declared categorical, but holds fractions or over {MAX_CLASSES} different values. "
            "Take it out of categorical, or classify it first."
        )
    band.classes = found.astype(int).tolist()


def _create_overview(layer: Layer, path: Path) -> DatasetWriter:
    return rasterio.open(
        path,
        "w",
        driver="GTiff",
        width=-(-layer.width // OVERVIEW_STEP),
        height=-(-layer.height // OVERVIEW_STEP),
        count=len(layer.measured_bands),
        dtype="float32",
        nodata=np.nan,
        crs=layer.crs,
        transform=layer.transform @ Affine.scale(OVERVIEW_STEP),
        tiled=True,
        interleave="band",
        sparse_ok=True,
        bigtiff="if_safer",
    )


def _write_overview(copy: DatasetWriter, window: Window, pixels: Pixels) -> None:
    every = slice(None, None, OVERVIEW_STEP)
    thinned = np.where(pixels.valid[every, every], pixels.values[:, every, every], np.nan).astype("float32")
    place = Window(window.col_off // OVERVIEW_STEP, window.row_off // OVERVIEW_STEP, *thinned.shape[:0:-1])
    copy.write(thinned, window=place)


def _outline(layer: Layer, touched: np.ndarray, coarse: int) -> shapely.Geometry:
    shapes = rasterio.features.shapes(touched, mask=touched > 0, transform=Affine.scale(coarse))
    outline = shapely.union_all([shapely.geometry.shape(shape) for shape, _ in shapes])
    outline = outline.intersection(shapely.box(0, 0, layer.width, layer.height))
    # Short segments, since a straight edge in one CRS is a curve in another.
    outline = outline.segmentize(max(layer.width, layer.height) / 32)
    return shapely.make_valid(shapely.transform(outline, lambda pixels: layer.to_crs(pixels, crs.LONLAT)))
