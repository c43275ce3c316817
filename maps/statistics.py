"""Means and totals with their intervals, for a whole map or a zone."""

from typing import Any

import numpy as np

from maps.models import Map
from modeling.models import ModelRun
from modeling.splitting import groups_of
from retrieval import soil
from retrieval.mapping import totals
from retrieval.mapping.summary import Summary


def _errors(run: ModelRun) -> totals.Errors:
    table, held_out = run.table, [own for own in run.predictions if not own["repeat"]]
    rows = [own["sample"] for own in held_out]
    surveys = np.array([table.survey_on(table.samples[row].date) for row in rows])
    values = table.observed[rows] - [own["predicted"] for own in held_out]
    return totals.Errors(table.xy[rows], surveys, groups_of(table)[rows], values, table.plot_size_m**2)


def _with_total(made: Map, mean: float, half_width: float, area_m2: float) -> dict[str, Any]:
    is_amount = not made.earlier_id and made.run.table.observed.min() >= 0 and made.run.table.bounds[0] is None
    ends = [max(mean - half_width, 0 if is_amount else -np.inf), mean + half_width]
    unit, factor = totals.total_unit(made.run.target.unit) or (None, 0)
    return {
        "mean": mean,
        "mean_90": ends,
        "total": mean * area_m2 * factor if unit else None,
        "total_90": [end * area_m2 * factor for end in ends] if unit else None,
        "total_unit": unit,
    }


def of_cells(made: Map, summary: Summary) -> dict[str, Any]:
    found, places = summary.result(), summary.places()
    runs = [made.run, *([made.earlier.run] if made.earlier else [])]
    widths = [_errors(run).half_width(places, found["area_m2"], summary.grid.cell_m**2) for run in runs]
    if not made.earlier_id and tuple(made.plan.breaks) == tuple(soil.SALINITY_BREAKS.get(made.run.target.key, ())):
        found["classes"] = [
            own | {"name": name} for own, name in zip(found["classes"], soil.SALINITY_CLASSES, strict=False)
        ]
    return found | _with_total(made, found["mean"], float(np.linalg.norm(widths)), found["area_m2"])


def of_map(made: Map, summary: Summary) -> dict[str, Any]:
    found, table = of_cells(made, summary), made.run.table
    if made.earlier_id:
        widest = max(map(abs, found["legend"]))
        found["legend"] = [-widest, widest]
    elif made.settings.probability_sample:
        rows = sample_rows(made.run, made.plan.survey, made.plan.masked_plots)
        found["design_based"] = _with_total(
            made, *totals.design_based(table.observed[rows], groups_of(table)[rows]), found["area_m2"]
        )
    return found


def sample_rows(run: ModelRun, survey: int, masked_plots: list[str]) -> list[int]:
    """The samples that speak for a map's date and ground."""
    samples = enumerate(run.table.samples)
    return [row for row, own in samples if run.table.survey_on(own.date) == survey and own.plot not in masked_plots]
