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
