"""Starting maps, and reporting on them."""

from typing import Any

import shapely

from campaigns.access import Action, Actor
from campaigns.geometry import to_geos
from campaigns.services.writing import changing
from jobs import queue
from maps.models import Map
from maps.plan import MapSettings
from maps.planning import plan_map
from modeling.models import ModelRun
from retrieval import crs
from retrieval.errors import Conflict


def start_map(actor: Actor, run: ModelRun, settings: MapSettings) -> Map:
    with changing(actor, run.campaign, Action.ANALYSE):
        if not run.model_file:
            raise Conflict(f"{run} has no model: it has not finished.")
        plan = plan_map(run, settings)
        return Map.objects.create(
            campaign=run.campaign,
            run=run,
            stored_settings=settings.model_dump(mode="json"),
            stored_plan=plan.model_dump(mode="json"),
            extent=to_geos(crs.reproject(shapely.box(*plan.grid.bounds), plan.grid.crs, crs.LONLAT)),
            created_by=actor.username,
            job=queue.submit("map", run.campaign_id),
        )


def report(made: Map) -> dict[str, Any]:
    """A map as `map --json` and the API give it."""
    return {
        "map": made.pk,
        "run": made.run_id,
        "target": made.run.target.key,
        "unit": made.run.target.unit,
        "date": made.stored_plan["date"],
        "crs": made.plan.grid.crs,
        "cell_size_m": made.plan.grid.cell_m,
        "flights": [{"id": flight.id, "name": flight.name} for flight in made.plan.flights],
        "layers": [layer.name for layer in made.layers.all()],
        "masked_plots": made.plan.masked_plots,
        **(made.statistics or {}),
    }
