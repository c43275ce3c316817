"""The training table: each sample's values beside the features of the flights that it is linked to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from campaigns.models import Campaign, Plot, Variable
from campaigns.models.field import SALINITY_CLASS, TABLE_COLUMNS
from campaigns.observations import Depth, Observation, observe
from jobs.models import Job
from retrieval import features, soil
from retrieval.errors import listing
from sensors.links import Link, link
from sensors.models import Extraction, Flight


@dataclass
class TrainingTable:
    """`features` are named SOURCE.FEATURE, with NaN for a missing value. `links` has a list for each source."""

    rows: list[Observation]
    variables: list[Variable]
    features: dict[str, np.ndarray] = field(default_factory=dict)
    categorical: set[str] = field(default_factory=set)
    links: dict[str, list[Link]] = field(default_factory=dict)

    def lines(self) -> Iterator[Sequence[object]]:
        """The header, then the rows."""
        keys = [variable.key for variable in self.variables]
        has_class = bool(soil.SALINITY_BREAKS.keys() & set(keys))
        yield [*TABLE_COLUMNS, *keys, *[SALINITY_CLASS] * has_class, *self.features]
        columns = [values.tolist() for values in self.features.values()]
        for index, row in enumerate(self.rows):
            yield [
                *(getattr(row, name) for name in TABLE_COLUMNS),
                *(row.values.get(key) for key in keys),
                *[row.salinity_class] * has_class,
                *(column[index] for column in columns),
            ]

    def gaps(self) -> list[str]:
        """Which plots lack what, and why."""
        plots: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for index, row in enumerate(self.rows):
            unlinked = {f"{source} features": links[index].reason for source, links in self.links.items()}
            for what, why in (unlinked | row.gaps).items():
                if why:
                    plots[what, why][row.plot] = None
        return [f"no {what} at plot {listing(codes)}: {why}." for (what, why), codes in plots.items()]


def flights_by_source(campaign: Campaign) -> dict[str, list[Flight]]:
    sources: dict[str, list[Flight]] = defaultdict(list)
    for flight in campaign.flights.all():
        sources[flight.source].append(flight)
    return dict(sources)


def build(campaign: Campaign, depth: Depth | None = None, plot: Plot | None = None) -> TrainingTable:
    observations = observe(campaign, depth, plot)
    table = TrainingTable(observations.rows, observations.variables)
    for source, flights in flights_by_source(campaign).items():
        table.links[source] = link(table.rows, flights)
        served: dict[int, list[int]] = defaultdict(list)
        for index, own in enumerate(table.links[source]):
            if own.flight:
                served[own.flight.pk].append(index)
        for flight in flights:
            if flight.is_ready:
                _fill(table, flight, served[flight.pk])
    return table


def _fill(table: TrainingTable, flight: Flight, indexes: list[int]) -> None:
    plot_ids = [table.rows[index].plot_id for index in indexes]
    stored = dict(Extraction.objects.filter(flight=flight, plot__in=set(plot_ids)).values_list("plot", "values"))
    measured = {
        band.name: np.array([stored.get(plot_id, {}).get(band.name) for plot_id in plot_ids], float)
        for band in flight.layout.bands
    }
    for name, values in features.derive(flight.layout, measured).items():
        table.features.setdefault(f"{flight.source}.{name}", np.full(len(table.rows), np.nan))[indexes] = values
    table.categorical.update(f"{flight.source}.{band.name}" for band in flight.layout.bands if band.kind == "class")


def is_updating(campaign: Campaign) -> bool:
    return campaign.jobs.filter(kind__in=("survey", "extract"), state__in=Job.UNFINISHED).exists()
