"""Everything that decides a map's values. It is frozen at the start, so that all blocks see the same flights."""

import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

from campaigns.sheets.options import Strict
from retrieval.places import Grid

LayerName = Literal["prediction"]


class MapSettings(Strict):
    date: datetime.date | None = None
    cell_size: Annotated[FiniteFloat, Field(ge=0.005, le=100_000)] | None = None
    block_size: Annotated[int, Field(ge=1, le=2048)] = 512
    layers: Annotated[list[LayerName], Field(min_length=1)] = ["prediction"]
    mask: Literal["water", "none"] = "water"


class PlannedFlight(BaseModel):
    id: int
    name: str
    source: str
    rank: float
    revision: int
    bounds: tuple[float, float, float, float]


class MapPlan(BaseModel):
    """Geometry is in the grid's CRS. `area_wkb` is what to map, and `covered_wkb` the part of it under every source."""

    date: datetime.date | None
    grid: Grid
    area_wkb: str
    covered_wkb: str
    flights: list[PlannedFlight]
    masked_plots: list[str]
