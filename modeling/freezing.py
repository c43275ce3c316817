"""Chooses the samples and features that a run can use, and says why it leaves out the rest."""

from collections import Counter

import numpy as np

from campaigns import geometry
from campaigns.models import Campaign, Variable
from campaigns.observations import Observation, parse_depth
from modeling.frozen import Exclusion, FrozenSample, FrozenTable, RunSettings
from retrieval import crs
from retrieval.errors import Conflict, InputError, listing
from retrieval.learning.groups import link_groups
from sensors import table as training_table
from sensors.table import TrainingTable

MIN_SAMPLES = 10
MIN_GROUPS = 5
ENOUGH_SHARE = 0.6


def target_of(campaign: Campaign, key: str) -> Variable:
    if variable := campaign.variables.filter(key=key).first():
        return variable
    measured = campaign.variables.filter(measurements__isnull=False).distinct().values_list("key", flat=True)
    raise InputError(f"There is no variable '{key}'. Those with values are: {listing(measured)}.", field="target")


def freeze(campaign: Campaign, settings: RunSettings) -> FrozenTable:
    target = target_of(campaign, settings.target)
    table = training_table.build(campaign, parse_depth(settings.depth))
    measured = [index for index, row in enumerate(table.rows) if target.key in row.values]
    _check_target([table.rows[index] for index in measured], table, target)
    notes: list[str] = []
    sources = _sources(table, settings, measured, notes)
    usable, excluded = [], []
    for index, row in enumerate(table.rows):
        reasons = [f"{s}: {table.links[s][index].reason}" for s in sources if not table.links[s][index].flight]
        if target.key not in row.values:
            reasons = [
                f"no {target.key}: {row.gaps[target.key]}" if target.key in row.gaps else f"no {target.key} value"
            ]
        if reasons:
            excluded.append(Exclusion(plot=row.plot, date=row.date, reason="; ".join(reasons)))
        else:
            usable.append(index)
    rows = [table.rows[index] for index in usable]
    if len(rows) < MIN_SAMPLES:
        commonest = "".join(f" {n} left out: {why}." for why, n in Counter(e.reason for e in excluded).most_common(2))
        raise InputError(f"Only {len(rows)} samples are usable, and a model needs {MIN_SAMPLES}.{commonest}")
    columns = _features(table, sources, usable, notes)
    if odd := [row.plot for row in rows if not target.is_plausible(row.values[target.key])]:
        notes.append(f"Used, though outside the plausible range of {target.key}: plot {listing(odd)}.")
    positions = crs.transform([(row.lon, row.lat) for row in rows], crs.LONLAT, campaign.working_crs).round(6)
    linked = [table.links[source][index].flight for source in sources for index in usable]
    frozen = FrozenTable(
        samples=[
            FrozenSample(**vars(row), x=x, y=y, observed=row.values[target.key])
            for row, (x, y) in zip(rows, positions.tolist(), strict=True)
        ],
        features=list(columns),
        values=[values.tolist() for values in columns.values()],
        categorical=[name for name in columns if name in table.categorical],
        excluded=excluded,
        notes=notes,
        flights={flight.pk: flight.revision for flight in linked if flight},
        indices={index.name: index.text for index in table.indices},
        ndvi_ranges=table.ndvi_ranges,
        crs=campaign.working_crs,
        plot_size_m=_plot_size_m(campaign, rows),
        study_area_wkt=campaign.study_area.wkt if campaign.study_area else None,
    )
    _check_spread(frozen, target)
    return frozen


def groups_of(table: FrozenTable) -> np.ndarray:
    return link_groups(table.xy, [sample.plot for sample in table.samples], [sample.group for sample in table.samples])


def _check_target(rows: list[Observation], table: TrainingTable, target: Variable) -> None:
    if not rows:
        why = next((f": {row.gaps[target.key]}" for row in table.rows if target.key in row.gaps), "")
        raise InputError(f"No sample has a value for {target.key}{why}.", field="target")
    layers = {(row.depth_top_cm, row.depth_bottom_cm) for row in rows}
    if len(layers) > 1:
        named = sorted("no depth" if top is None else f"{top:g}-{bottom:g}" for top, bottom in layers)
        raise InputError(
            f"{target.key} is sampled in layers ({listing(named, 6)}). Choose a depth, like 0-30.", field="depth"
        )


def _sources(table: TrainingTable, settings: RunSettings, measured: list[int], notes: list[str]) -> list[str]:
    if not table.links:
        raise InputError("There are no features to learn from. Register a flight first.")
    if unknown := [source for source in settings.sources if source not in table.links]:
        raise InputError(
            f"There is no source {listing(unknown)}. The sources are {listing(table.links)}.", field="sources"
        )
    sources = [source for source in table.links if source in (settings.sources or table.links)]
    if any(table.links[source][index].is_pending for source in sources for index in measured):
        raise Conflict(
            "Features are still being extracted. Try again when the campaign's page shows that they are done."
        )
    if settings.sources:
        return sources
    # Every sample needs every source, so one that covers a corner of the site would throw the rest away.
    counts = {source: sum(bool(table.links[source][index].flight) for index in measured) for source in sources}
    sparse = [source for source in sources if counts[source] < ENOUGH_SHARE * max(counts.values())]
    notes += [
        f"The source {s} is not used: only {counts[s]} of {len(measured)} samples are linked to it." for s in sparse
    ]
    return [source for source in sources if source not in sparse]


def _features(table: TrainingTable, sources: list[str], usable: list[int], notes: list[str]) -> dict[str, np.ndarray]:
    columns = {name: values[usable] for name, values in table.features.items() if name.partition(".")[0] in sources}
    undefined = [name for name, values in columns.items() if np.isnan(values).any()]
    constant = [name for name, values in columns.items() if name not in undefined and np.ptp(values.astype("f4")) == 0]
    for names, why in ((undefined, "undefined at some plots"), (constant, "the same at every plot")):
        if names:
            notes.append(f"Left out as {why}: {listing(names, 30)}.")
    if len(undefined) + len(constant) == len(columns):
        raise InputError("No feature both has a value at every plot and differs between them. " + " ".join(notes))
    return {name: values for name, values in columns.items() if name not in undefined + constant}


def _plot_size_m(campaign: Campaign, rows: list[Observation]) -> float:
    plots = list(campaign.plots.filter(pk__in={row.plot_id for row in rows}))
    sizes = [
        np.sqrt(ground.area) if plot.geometry.dims else geometry.shape_of(campaign, plot)[1] or 0
        for plot, ground in zip(plots, geometry.footprints(campaign, plots), strict=True)
    ]
    return float(f"{np.median(sizes):.3g}")


def _check_spread(table: FrozenTable, target: Variable) -> None:
    if np.ptp(table.observed) == 0:
        raise InputError(f"Every sample has the same {target.key}, so there is nothing to learn.", field="target")
    if (groups := len(np.unique(groups_of(table)))) < MIN_GROUPS:
        raise InputError(
            f"The samples come from only {groups} independent plot(s) or group(s), and validation needs {MIN_GROUPS}. "
            "Samples that share a plot, a position or a group count as one."
        )
