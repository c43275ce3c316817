"""Writes the simulated campaign as the files that a real one would arrive in."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from campaigns.spreadsheet import write_csv
from exchange.demo import cloud, imagery, wetland
from exchange.demo.wetland import Box, Wetland
from retrieval import crs

SEED = 2024
SLUG = "demo"
LEAF_PLOTS, SOIL_PLOTS, AZIMUTHS = 90, 120, 5

MANIFEST = f"""
name = "Simulated coastal wetland"
slug = "{SLUG}"
description = "A demonstration. The plots, the measurements and the imagery are all simulated."
simulated = true
crs = "{wetland.CRS}"
time_zone = "Asia/Shanghai"
study_area = "study-area.geojson"
footprint = {{ shape = "square", size_m = 2 }}
sheets = [{{ file = "leaf-area.csv" }}, {{ file = "cores.csv" }}, {{ file = "lab.csv" }}]

[[flights]]
source = "hs"
sensor = "pika-l"
platform = "matrice-300"
date = 2024-09-12T11:30:00
altitude_m = 120
tide = "low"
files = ["cube.bil"]

[[flights]]
source = "lidar"
sensor = "zenmuse-l1"
platform = "matrice-300"
date = 2024-09-12T12:15:00
files = ["cloud.laz"]
ground = "low-vegetation"

[[flights]]
source = "ms"
sensor = "p4-multispectral"
platform = "phantom-4"
date = 2024-09-13T12:10:00
files = ["multispectral.tif"]

[[flights]]
source = "s1"
sensor = "sentinel-1"
date = 2024-09-16
files = ["sentinel-1.tif"]
despeckle = true

[[flights]]
source = "s2"
sensor = "sentinel-2"
date = 2024-09-10
files = ["sentinel-2.tif"]

[[flights]]
source = "dem"
sensor = "aster-gdem"
files = ["dem.tif"]
"""


def write_campaign(folder: Path) -> Path:
    site, rng = Wetland(SEED), np.random.default_rng(SEED)
    corners = np.add([(20, 30), (330, 12), (585, 40), (590, 370), (260, 388), (14, 350)], (wetland.WEST, wetland.SOUTH))
    area = shapely.Polygon(crs.transform(corners, wetland.CRS, crs.LONLAT))
    (folder / "study-area.geojson").write_text(json.dumps(area.__geo_interface__))
    _write_leaf_area(folder, site, rng)
    _write_soil(folder, site, rng)
    cloud.write_cloud(folder / "cloud.laz", site, rng)
    imagery.write_all(folder, site, rng)
    (folder / "campaign.toml").write_text(MANIFEST)
    return folder / "campaign.toml"


def _write_leaf_area(folder: Path, site: Wetland, rng: np.random.Generator) -> None:
    x, y = _on_land(site, wetland.BLOCK, 3, LEAF_PLOTS, rng)
    ground = site.at(x, y)
    readings = ground.lai[:, None] * rng.normal(1, 0.08, (LEAF_PLOTS, 1)) * rng.normal(1, 0.1, (LEAF_PLOTS, AZIMUTHS))
    rows = [
        [
            f"L{at + 1:02}",
            *_position(x[at], y[at]),
            "square",
            1,
            f"2024-09-{11 + at % 2}",
            wetland.STRATA[ground.stratum[at]],
            *own,
        ]
        for at, own in enumerate(readings.round(2).tolist())
    ]
    header = ["plot", "x", "y", "shape", "size_m", "date", "stratum", *(f"LAI{n + 1}" for n in range(AZIMUTHS))]
    _write_sheet(folder / "leaf-area.csv", header, rows)


def _write_soil(folder: Path, site: Wetland, rng: np.random.Generator) -> None:
    x, y = _on_land(site, wetland.SITE, 50, SOIL_PLOTS, rng)
    ground, cores, results = site.at(x, y), [], []
    for at in range(SOIL_PLOTS):
        for layer, richness in (("0-10", 1.3), ("10-30", 0.85)):
            code, label = f"S{at + 1:03}", f"S{at + 1:03}/{layer}"
            cores.append(
                [code, *_position(x[at], y[at]), "2024-09-14", wetland.STRATA[ground.stratum[at]], layer, label, 3]
            )
            soc = ground.soc_g_kg[at] * richness * rng.normal(1, 0.08)
            density, salt = 1.5 - 0.02 * soc + rng.normal(0, 0.04), ground.salt_percent[at] * rng.normal(1, 0.1)
            results.append([label, *(round(float(value), 2) for value in (soc, density, salt))])
    _write_sheet(folder / "cores.csv", ["plot", "x", "y", "date", "stratum", "depth", "sample", "subsamples"], cores)
    _write_sheet(folder / "lab.csv", ["sample", "soc (g/kg)", "bulk_density (g/cm3)", "ssc (%)"], results)


def _on_land(site: Wetland, box: Box, margin_m: float, count: int, rng: np.random.Generator) -> np.ndarray:
    candidates = rng.uniform(np.add(box[:2], margin_m), np.subtract(box[2:], margin_m), (4 * count, 2))
    return candidates[site.at(*candidates.T).elevation_m > 0.5][:count].T


def _position(x: float, y: float) -> tuple[float, float]:
    return round(wetland.WEST + float(x), 2), round(wetland.SOUTH + float(y), 2)


def _write_sheet(path: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    with path.open("w", newline="") as sheet:
        write_csv(sheet, [header, *rows])
