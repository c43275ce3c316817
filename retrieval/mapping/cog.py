"""Writes a map's blocks as one Cloud-Optimised GeoTIFF, without holding the map in memory."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.windows import Window

from retrieval.places import Grid

CACHE_MB = 256


def write_cog(
    path: Path, grid: Grid, blocks: Iterable[tuple[int, int, np.ndarray]], unit: str, tags: Mapping[str, str]
) -> None:
    """Each block comes with its first column and row. Where there is no block, the map is NaN."""
    draft = path.with_suffix(".draft.tif")
    profile = {"width": grid.width, "height": grid.height, "crs": grid.crs, "transform": grid.transform, "count": 1}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_MB * 2**20):
        with rasterio.open(
            draft, "w", "GTiff", dtype="float32", nodata=np.nan, tiled=True, sparse_ok=True, bigtiff="yes", **profile
        ) as raster:
            raster.units, raster.descriptions = [unit], [path.stem]
            raster.update_tags(**tags)
            for col, row, values in blocks:
                raster.write(values, 1, window=Window(col, row, *values.shape[::-1]))
        rasterio.shutil.copy(
            draft,
            path,
            driver="COG",
            compress="deflate",
            level=1,
            predictor="yes",
            resampling="average",
            bigtiff="if_safer",
        )
    draft.unlink()
