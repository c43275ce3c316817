"""Writes the simulated campaign as the files that a real one would arrive in."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
import shapely
from affine import Affine

from campaigns.spreadsheet import write_csv
from exchange.demo import wetland
from exchange.demo.wetland import Wetland, reflectance
from retrieval import crs

SEED = 2024
SLUG = "demo"
PLOTS = 110
AZIMUTHS = 5
MULTISPECTRAL_NM = {"blue": 450, "green": 560, "red": 650, "rededge": 730, "nir": 840}

MANIFEST = f"""
name = "Simulated coastal wetland"
slug = "{SLUG}"
description = "A demonstration. The plots, the measurements and the imagery are all simulated."
simulated = true
crs = "{wetland.CRS}"
time_zone = "Asia/Shanghai"
study_area = "study-area.geojson"
footprint = {{ shape = "square", size_m = 2 }}

[[sheets]]
file = "lai.csv"

[[flights]]
source = "ms"
sensor = "p4-multispectral"
date = 2024-09-12
files = ["multispectral.tif"]
"""


def write_campaign(folder: Path) -> Path:
    site, rng = Wetland(SEED), np.random.default_rng(SEED)
    _write_study_area(folder / "study-area.geojson")
    _write_plots(folder / "lai.csv", site, rng)
    ground = site.at(*_pixel_centres(0.5))
    bands = {
        name: reflectance(ground, nm) * rng.normal(1, 0.03, ground.lai.shape) for name, nm in MULTISPECTRAL_NM.items()
    }
    _write_raster(folder / "multispectral.tif", bands, 0.5)
    (folder / "campaign.toml").write_text(MANIFEST)
    return folder / "campaign.toml"


def _write_study_area(path: Path) -> None:
    corners = np.add([(20, 30), (330, 12), (585, 40), (590, 370), (260, 388), (14, 350)], (wetland.WEST, wetland.SOUTH))
    path.write_text(json.dumps(shapely.Polygon(crs.transform(corners, wetland.CRS, crs.LONLAT)).__geo_interface__))


def _write_plots(path: Path, site: Wetland, rng: np.random.Generator) -> None:
    candidates = rng.uniform((30, 45), (wetland.WIDTH_M - 30, wetland.HEIGHT_M - 55), (4 * PLOTS, 2))
    x, y = candidates[site.at(*candidates.T).elevation_m > 0.45][:PLOTS].T
    ground = site.at(x, y)
    rows: list[list[object]] = [["plot", "x", "y", "date", "stratum", *(f"LAI{n + 1}" for n in range(AZIMUTHS))]]
    for at in range(PLOTS):
        readings = ground.lai[at] * rng.normal(1, 0.1) * rng.normal(1, 0.1, AZIMUTHS)
        position = (round(wetland.WEST + x[at], 2), round(wetland.SOUTH + y[at], 2))
        day = f"2024-09-{11 + at * 3 // PLOTS}"
        rows.append([f"P{at + 1:03}", *position, day, wetland.STRATA[ground.stratum[at]], *readings.round(2).tolist()])
    with path.open("w", newline="") as sheet:
        write_csv(sheet, rows)


def _pixel_centres(pixel_m: float) -> list[np.ndarray]:
    across, down = (np.arange(pixel_m / 2, side, pixel_m) for side in (wetland.WIDTH_M, wetland.HEIGHT_M))
    return list(np.meshgrid(across, down[::-1]))


def _write_raster(path: Path, bands: Mapping[str, np.ndarray], pixel_m: float) -> None:
    stack = (np.stack(list(bands.values())) * 10_000).round().clip(1, None).astype("uint16")
    transform = Affine(pixel_m, 0, wetland.WEST, 0, -pixel_m, wetland.SOUTH + wetland.HEIGHT_M)
    count, height, width = stack.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, wetland.CRS, transform, "uint16", 0, tiled=True
    ) as raster:
        raster.write(stack)
        raster.descriptions, raster.scales = list(bands), [0.0001] * count
        raster.update_tags(data="simulated")
