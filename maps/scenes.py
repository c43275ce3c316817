"""The flights of a map's plan, ready to be read."""

import numpy as np
import shapely

from maps.plan import MapPlan
from modeling.models import ModelRun
from retrieval.errors import InputError
from retrieval.features import Features
from retrieval.mapping import extent
from retrieval.mapping.cells import Scene, features_of
from retrieval.places import Grid, Places
from sensors.models import Flight

PREVIEW_POINTS = 400


def scenes_under(run: ModelRun, plan: MapPlan, block: Grid) -> dict[str, list[Scene]]:
    sources: dict[str, list[Scene]] = {planned.source: [] for planned in plan.flights}
    for planned in plan.flights:
        if shapely.box(*planned.bounds).intersects(shapely.box(*block.bounds)):
            if not (flight := Flight.objects.filter(pk=planned.id, revision=planned.revision).first()):
                raise InputError(f"The flight {planned.name} was corrected or deleted while the map was being made.")
            features = Features(flight.layout, run.table.own_indices, run.table.ndvi_ranges.get(planned.source))
            sources[planned.source].append(Scene(flight.imagery(), features, planned.rank))
    return sources


def masked_share(run: ModelRun, plan: MapPlan) -> float:
    """An estimate from random points, to choose a threshold by."""
    xy = extent.random_points(shapely.from_wkb(plan.covered_wkb), PREVIEW_POINTS, np.random.default_rng(0))
    starts = np.arange(len(xy) + 1)
    optical = {
        source: able
        for source, scenes in scenes_under(run, plan, plan.grid).items()
        if (able := [scene for scene in scenes if scene.features.bands_for(plan.mask.indices)])
    }
    return float(features_of([], optical, Places(plan.grid.crs, xy, starts, starts), plan.mask)[1].mean())
