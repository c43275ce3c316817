"""A simulated coastal wetland. Every property is a function of position, so each sensor can sample it on its own grid.

Positions are metres east and north of the site's south-west corner. The sea lies to the east.
"""

from dataclasses import dataclass

import numpy as np

CRS = "EPSG:32650"
WEST, SOUTH = 690_000.0, 4_185_000.0
WIDTH_M = 600.0
# West, south, east and north: the whole site, and the block that the cube and the point cloud cover.
Box = tuple[float, float, float, float]
SITE: Box = (0, 0, WIDTH_M, 400)
BLOCK: Box = (190, 150, 310, 240)
STRATA = ("Suaeda salsa", "Tamarix chinensis", "Phragmites australis")
WAVES = 40


class SmoothNoise:
    """A random surface with unit variance and patches about `scale_m` across, as a sum of waves."""

    def __init__(self, rng: np.random.Generator, scale_m: float) -> None:
        self.frequencies = rng.normal(0, 1 / scale_m, (WAVES, 2)).astype(np.float32)
        self.phases = rng.uniform(0, 2 * np.pi, WAVES).astype(np.float32)

    def __call__(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        x, y = x.astype(np.float32), y.astype(np.float32)
        waves = (np.cos(u * x + v * y + phase) for (u, v), phase in zip(self.frequencies, self.phases, strict=True))
        return sum(waves, np.zeros_like(x)) * np.float32(np.sqrt(2 / WAVES))


@dataclass(frozen=True)
class Ground:
    """The truth at some positions."""

    elevation_m: np.ndarray
    is_water: np.ndarray
    stratum: np.ndarray
    lai: np.ndarray
    height_m: np.ndarray
    soc_g_kg: np.ndarray
    salt_percent: np.ndarray


class Wetland:
    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.relief, self.patches, self.tufts, self.vigour, self.carbon, self.salt = (
            SmoothNoise(rng, scale_m) for scale_m in (70, 22, 3.5, 14, 60, 45)
        )

    def at(self, x: np.ndarray, y: np.ndarray) -> Ground:
        creek_y = 190 + 55 * np.sin(x / 75) + 16 * np.sin(x / 23 + 1)
        channel = np.exp(-(((y - creek_y) / (2 + x / 70)) ** 2))
        elevation = (
            1.75 - 1.5 * (x / WIDTH_M) ** 1.6 + 0.1 * self.relief(x, y) - 1.5 * channel * np.sqrt(x / WIDTH_M + 0.1)
        )
        patches = self.patches(x, y)
        stratum = np.digitize(elevation + 0.08 * patches, [1.05, 1.52])
        salt = np.exp(0.45 - 1.25 * elevation + 0.3 * self.salt(x, y) - 0.12 * patches)
        thriving = np.clip((elevation - 0.42) / 0.25, 0, 1)
        lai = thriving * np.clip(0.35 + 1.05 * elevation + 0.5 * patches + 0.22 * self.tufts(x, y), 0.02, None)
        height = np.choose(stratum, [0.16, 0.55, 0.6]) * lai**0.9 * np.exp(0.12 * self.vigour(x, y))
        soc = np.clip(2.5 + 1.6 * lai + 1.2 * elevation + 0.9 * self.carbon(x, y), 0.5, None)
        return Ground(elevation, elevation < 0.36, stratum, lai, height, soc, salt)


def reflectance(ground: Ground, wavelength_nm: float) -> np.ndarray:
    """Leaves over soil, mixed by Beer's law. Salt brightens the soil, carbon darkens it, and Suaeda is red."""

    def step(centre_nm: float, width_nm: float) -> float:
        return float(1 / (1 + np.exp((centre_nm - wavelength_nm) / width_nm)))

    def peak(centre_nm: float, width_nm: float) -> float:
        return float(np.exp(-(((wavelength_nm - centre_nm) / width_nm) ** 2)))

    leaf = 0.03 + 0.07 * peak(552, 38) + 0.44 * step(718, 13) - 0.24 * step(1350, 60) - 0.11 * step(1900, 60)
    canopy = leaf + (ground.stratum == 0) * (0.07 * peak(640, 55) - 0.035 * peak(552, 38))
    soil = (0.09 + 0.13 * step(620, 130)) * (1.12 + 0.4 * ground.salt_percent - 0.045 * ground.soc_g_kg)
    cover = 1 - np.exp(-0.55 * ground.lai)
    water = 0.012 + 0.085 * peak(570, 130)
    return np.where(ground.is_water, water, cover * canopy + (1 - cover) * soil)
