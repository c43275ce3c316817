"""The simulated wetland as each sensor sees it, in the files that their software would write."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
from affine import Affine

from exchange.demo import wetland
from exchange.demo.wetland import Box, Wetland, reflectance
from retrieval import crs
from retrieval.sensors import SENSORS

CUBE_NM = np.linspace(400, 1000, 150)
RADAR_LOOKS = 9


def write_all(folder: Path, site: Wetland, rng: np.random.Generator) -> None:
    _write_cube(folder / "cube.bil", site, rng)
    for name, sensor, pixel_m, noise in (
        ("multispectral", "p4-multispectral", 0.5, 0.03),
        ("sentinel-2", "sentinel-2", 10, 0.015),
    ):
        fine = 4 if pixel_m > 1 else 1
        ground, bands = site.at(*_centres(wetland.SITE, pixel_m / fine)), {}
        for band in (band for band in SENSORS[sensor].bands if band.role and band.centre_nm):
            values = _coarsened(reflectance(ground, band.centre_nm or 0), fine)
            bands[band.name] = _counts(values * rng.normal(1, noise, values.shape))
        _write(folder / f"{name}.tif", bands, _transform(wetland.SITE, pixel_m), scale=0.0001)
    _write_radar(folder / "sentinel-1.tif", site, rng)
    _write_dem(folder / "dem.tif", site, rng)


def _write_cube(path: Path, site: Wetland, rng: np.random.Generator) -> None:
    ground = site.at(*_centres(wetland.BLOCK, 0.5))
    light = rng.normal(1, 0.03, ground.lai.shape)
    cube = np.stack(
        [_counts(reflectance(ground, nm) * light + rng.normal(0, 0.003, light.shape)) for nm in CUBE_NM], axis=1
    )
    cube.astype("<u2").tofile(path)
    west, north = _transform(wetland.BLOCK, 0.5) @ (0, 0)
    header = {
        "description": "{Simulated}",
        **dict(zip(("lines", "bands", "samples"), cube.shape, strict=True)),
        **{"data type": 12, "interleave": "bil", "byte order": 0, "reflectance scale factor": 10_000},
        "map info": f"{{UTM, 1, 1, {west}, {north}, 0.5, 0.5, 50, North, WGS-84}}",
        "wavelength units": "Nanometers",
        "wavelength": "{" + ", ".join(f"{nm:.2f}" for nm in CUBE_NM) + "}",
    }
    path.with_name(path.name + ".hdr").write_text(
        "ENVI\n" + "".join(f"{key} = {value}\n" for key, value in header.items())
    )


def _write_radar(path: Path, site: Wetland, rng: np.random.Generator) -> None:
    """Plants scatter back, wet and salty soil does too, and still water does not."""
    ground, bands = site.at(*_centres(wetland.SITE, 2.5)), {}
    for name, level, per_lai, per_salt in (("VV", -14, 1.0, 3.0), ("VH", -23, 2.1, 1.2)):
        decibels = np.where(ground.is_water, level - 8, level + per_lai * ground.lai + per_salt * ground.salt_percent)
        power = _coarsened(10 ** (decibels / 10), 4)
        bands[name] = (10 * np.log10(power * rng.gamma(RADAR_LOOKS, 1 / RADAR_LOOKS, power.shape))).astype("float32")
    _write(path, bands, _transform(wetland.SITE, 10))


def _write_dem(path: Path, site: Wetland, rng: np.random.Generator) -> None:
    """In degrees, at one arc-second, as global models are."""
    west, north = crs.transform([(wetland.WEST - 60, wetland.SOUTH + wetland.SITE[3] + 80)], wetland.CRS, crs.LONLAT)[0]
    transform, shape = Affine(1 / 3600, 0, west, 0, -1 / 3600, north), (20, 32)
    rows, cols = np.indices(shape) + 0.5
    lonlat = np.column_stack(transform @ (cols.ravel(), rows.ravel()))
    x, y = (crs.transform(lonlat, crs.LONLAT, wetland.CRS) - (wetland.WEST, wetland.SOUTH)).T
    elevation = site.at(x.clip(0, wetland.SITE[2]), y).elevation_m.reshape(shape) + rng.normal(0, 0.06, shape)
    _write(path, {"elevation": elevation.astype("float32")}, transform, crs.LONLAT)


def _centres(box: Box, pixel_m: float) -> list[np.ndarray]:
    across, down = (np.arange(start + pixel_m / 2, end, pixel_m) for start, end in (box[::2], box[1::2]))
    return list(np.meshgrid(across, down[::-1]))


def _transform(box: Box, pixel_m: float) -> Affine:
    return Affine(pixel_m, 0, wetland.WEST + box[0], 0, -pixel_m, wetland.SOUTH + box[3])


def _coarsened(values: np.ndarray, factor: int) -> np.ndarray:
    return values.reshape(len(values) // factor, factor, -1, factor).mean(axis=(1, 3))


def _counts(values: np.ndarray) -> np.ndarray:
    return (values * 10_000).round().clip(1, None).astype("uint16")


def _write(
    path: Path, bands: Mapping[str, np.ndarray], transform: Affine, system: str = wetland.CRS, scale: float = 1
) -> None:
    stack = np.stack(list(bands.values()))
    count, height, width = stack.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, system, transform, stack.dtype, tiled=True) as raster:
        raster.write(stack)
        raster.descriptions, raster.scales = list(bands), [scale] * count
        raster.update_tags(data="simulated")
