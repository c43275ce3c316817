"""Everything that decides a map's values. It is frozen at the start, so that all blocks see the same flights."""

import datetime
from typing import Annotated, Literal

import shapely
from pydantic import BaseModel, Field, FiniteFloat

from campaigns.sheets.options import Strict
from jobs.storage import local_path
from retrieval.mapping.cells import Scene
from retrieval.places import Grid
from retrieval.raster.layout import Layout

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
    layout: Layout
    file_keys: list[str]
    bounds: tuple[float, float, float, float]

    @property
    def scene(self) -> Scene:
        return Scene(self.layout, [local_path(key) for key in self.file_keys], self.rank)


class MapPlan(BaseModel):
    """Geometry is in the grid's CRS. `area_wkb` is what to map, and `covered_wkb` the part of it under every source."""

    date: datetime.date | None
    grid: Grid
    area_wkb: str
    covered_wkb: str
    flights: list[PlannedFlight]
    masked_plots: list[str]

    def scenes(self, block: Grid) -> dict[str, list[Scene]]:
        sources: dict[str, list[Scene]] = {flight.source: [] for flight in self.flights}
        for flight in self.flights:
            if shapely.box(*flight.bounds).intersects(shapely.box(*block.bounds)):
                sources[flight.source].append(flight.scene)
        return sources
