"""Opens raster files safely, and reads what they say about themselves."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import rasterio
from affine import Affine
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from retrieval import crs
from retrieval.errors import InputError

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)


def open_raster(path: Path) -> DatasetReader:
    """Open a GeoTIFF as nothing else: a VRT under a .tif name, or a sidecar file, could point GDAL anywhere."""
    with rasterio.Env(GDAL_PAM_ENABLED="NO", GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        return rasterio.open(path.absolute(), driver="GTiff", GEOREF_SOURCES="INTERNAL")


@dataclass(frozen=True)
class FileBand:
    index: int
    description: str
    colour: str
    scale: float | None
    offset: float | None


@dataclass(frozen=True)
class RasterFile:
    name: str
    crs: str
    transform: Affine
    width: int
    height: int
    bands: list[FileBand]
    alpha: int | None
    nodata: float | None


def describe(path: Path, name: str, given_crs: str = "") -> RasterFile:
    """`name` is what the user calls the file. `given_crs` replaces a missing or wrong one."""
    try:
        dataset = open_raster(path)
    except rasterio.RasterioIOError:
        raise InputError(f"{name} is not a readable GeoTIFF. Export it again as a GeoTIFF.") from None
    with dataset:
        if not given_crs and not dataset.crs:
            raise InputError(f"{name} has no CRS. Give the flight's crs, such as EPSG:32650.")
        if dataset.transform.is_identity or dataset.transform.is_degenerate:
            raise InputError(f"{name} has no georeferencing, so it cannot be placed. Export it as a GeoTIFF with it.")
        if any("complex" in dtype for dtype in dataset.dtypes):
            raise InputError(f"{name} holds complex numbers. Export calibrated values.")
        try:
            file_crs = crs.normalise(given_crs or dataset.crs.to_wkt())
        except InputError as error:
            raise error.within(name) from None
        bands, alpha = [], None
        for index, description, colour, scale, offset in zip(
            dataset.indexes, dataset.descriptions, dataset.colorinterp, dataset.scales, dataset.offsets, strict=True
        ):
            description = (description or "").strip()
            if colour == ColorInterp.alpha or description.lower() == "alpha":
                alpha = index
            else:
                calibration = (None, None) if (scale, offset) == (1, 0) else (scale, offset)
                bands.append(FileBand(index, description, colour.name, *calibration))
        return RasterFile(
            name, file_crs, dataset.transform, dataset.width, dataset.height, bands, alpha, dataset.nodata
        )
