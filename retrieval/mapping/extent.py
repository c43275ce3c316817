"""Where a map lies, and how it is cut into cells."""

import math

import numpy as np
import shapely

from retrieval.places import Grid
from retrieval.raster.layout import Layer

# The plots' hull grows by this share of its diagonal, and by at least two cells.
HULL_MARGIN = 0.05


def around_plots(xy: np.ndarray, cell_m: float) -> shapely.Geometry:
    diagonal = float(np.linalg.norm(np.ptp(xy, axis=0)))
    return shapely.MultiPoint(xy).convex_hull.buffer(max(HULL_MARGIN * diagonal, 2 * cell_m))


def grid_over(area: shapely.Geometry, crs: str, cell_m: float, finest: Layer | None) -> Grid:
    """In step with the finest source's pixels where it shares the CRS, and otherwise with whole multiples of a cell."""
    _, b, x, d, _, y = finest.geotransform if finest and finest.crs == crs else (0,) * 6
    if b or d:
        x = y = 0
    west, south, east, north = area.bounds
    # An outline that has been through longitude and latitude is a hair off the pixel edges that it follows.
    left, bottom = (math.floor(edge / cell_m + 1e-3) for edge in (west - x, south - y))
    right, top = (math.ceil(edge / cell_m - 1e-3) for edge in (east - x, north - y))
    return Grid(crs, x + left * cell_m, y + top * cell_m, cell_m, max(1, right - left), max(1, top - bottom))


def random_points(area: shapely.Geometry, count: int, rng: np.random.Generator) -> np.ndarray:
    """Evenly likely over the area, however thin or scattered it is. An area with no extent has none."""
    if not area.area:
        return np.empty((0, 2))
    triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(area.buffer(0).normalize()))
    corners, sizes = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3], shapely.area(triangles)
    chosen = corners[rng.choice(len(sizes), count, p=sizes / sizes.sum())]
    return np.einsum("pc,pcx->px", rng.dirichlet(np.ones(3), count), chosen)
