"""What a run keeps of its inputs, so that it can be explained and repeated whatever changes later."""

import datetime
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, Field

from campaigns.sheets.options import Strict
from retrieval.spectral.indices import Index


class RunSettings(Strict):
    target: str
    recipe: Literal["auto"] = "auto"
    depth: str = ""
    sources: list[str] = []
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0


class FrozenSample(BaseModel):
    plot_id: int
    sample_id: int | None
    plot: str
    date: datetime.date | None
    x: float
    y: float
    stratum: str
    group: str
    observed: float


class Exclusion(BaseModel):
    plot: str
    date: datetime.date | None
    reason: str


class FrozenTable(BaseModel):
    """`values` has a list for each of `features`. `flights` are the revisions that they were measured from."""

    samples: list[FrozenSample]
    features: list[str]
    values: list[list[float]]
    categorical: list[str]
    excluded: list[Exclusion]
    notes: list[str]
    flights: dict[int, int]
    indices: dict[str, str]
    ndvi_ranges: dict[str, tuple[float, float]]
    crs: str
    # The side of a square as wide as the typical plot; 0 for points.
    plot_size_m: float
    study_area_wkt: str | None

    @property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: np.array(values) for name, values in zip(self.features, self.values, strict=True)}

    @property
    def own_indices(self) -> list[Index]:
        return [Index(name, text) for name, text in self.indices.items()]

    @property
    def observed(self) -> np.ndarray:
        return np.array([sample.observed for sample in self.samples])

    @property
    def xy(self) -> np.ndarray:
        return np.array([(sample.x, sample.y) for sample in self.samples])
