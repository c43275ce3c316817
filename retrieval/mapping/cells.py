"""A block of map cells. Each cell takes its flights and its features just as a plot does."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from retrieval import linking
from retrieval.features import Features
from retrieval.learning.model import Model
from retrieval.measuring import measure
from retrieval.places import Grid, Places
from retrieval.raster.imagery import Imagery

WATER_INDEX = "NDWI"


@dataclass(frozen=True)
class Scene:
    """A flight within reach of the map's date, with its rank by the linking rule."""

    imagery: Imagery
    features: Features
    rank: float


@dataclass(frozen=True)
class Block:
    prediction: np.ndarray
    masked_cells: int


def source_features(scenes: Sequence[Scene], places: Places, wanted: Collection[str]) -> dict[str, np.ndarray]:
    columns = {name: np.full(len(places), np.nan) for name in wanted}
    if scenes and len(places):
        measured = [measure(scene.imagery, places, scene.features.bands_for(wanted)) for scene in scenes]
        cover = np.column_stack([own.cover for own in measured])
        chosen = linking.choose(np.array([[scene.rank for scene in scenes]]), cover)
        for number, (scene, own) in enumerate(zip(scenes, measured, strict=True)):
            for name, values in scene.features.derive(own.values, wanted).items():
                np.copyto(columns[name], values, where=chosen == number)
    return columns


def predict_block(
    model: Model, sources: Mapping[str, Sequence[Scene]], grid: Grid, area: shapely.Geometry, mask_water: bool
) -> Block:
    inside = grid.centres_in(area)
    places = grid.places(inside)
    columns: dict[str, np.ndarray] = {}
    water = np.zeros(len(places), bool)
    for source, scenes in sources.items():
        wanted = {name.partition(".")[2] for name in model.encoding.features if name.partition(".")[0] == source}
        found = source_features(scenes, places, wanted | ({WATER_INDEX} if mask_water else set()))
        columns |= {f"{source}.{name}": found[name] for name in wanted}
        if mask_water:
            water |= found[WATER_INDEX] > 0
    predicted = model.predict(columns)
    prediction = np.full(inside.shape, np.nan, np.float32)
    prediction[inside] = np.where(water, np.nan, predicted)
    return Block(prediction, int((water & np.isfinite(predicted)).sum()))
