"""The simulated wetland as a UAV's LiDAR sees it: unclassified, with 3 cm of noise."""

from pathlib import Path

import laspy
import numpy as np
import pyproj

from exchange.demo import wetland
from exchange.demo.wetland import Wetland

POINTS_A_M2 = 60


def write_cloud(path: Path, site: Wetland, rng: np.random.Generator) -> None:
    west, south, east, north = wetland.BLOCK
    x, y = rng.uniform((west, south), (east, north), (int(POINTS_A_M2 * (east - west) * (north - south)), 2)).T
    ground = site.at(x, y)
    hits_plant = rng.random(len(x)) > np.exp(-0.45 * ground.lai)
    z = np.maximum(ground.elevation_m, 0.36) + hits_plant * ground.height_m * rng.beta(4, 1.5, len(x))
    header = laspy.LasHeader(version="1.4", point_format=6)
    header.offsets, header.scales = np.array([wetland.WEST, wetland.SOUTH, 0]), np.full(3, 0.001)
    header.generating_software = "Simulated"
    header.add_crs(pyproj.CRS(wetland.CRS))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = x + wetland.WEST, y + wetland.SOUTH, z + rng.normal(0, 0.03, len(x))
    cloud.return_number = cloud.number_of_returns = np.ones(len(x), np.uint8)
    cloud.write(path)
