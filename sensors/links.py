"""Which flight serves each sample, or why none does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from campaigns.observations import Observation
from retrieval import linking
from sensors.models import Extraction, Flight, LinkChoice


@dataclass(frozen=True, slots=True)
class Link:
    """Either a flight, with how well it fits, or a reason."""

    flight: Flight | None = None
    cover: float | None = None
    days_apart: int | None = None
    reason: str = ""
    is_pinned: bool = False
    is_pending: bool = False

    def as_json(self) -> dict[str, object]:
        flight = self.flight.pk if self.flight else None
        return {"flight": flight, "cover": self.cover, "days_apart": self.days_apart, "reason": self.reason}


def link(rows: Sequence[Observation], flights: Sequence[Flight]) -> list[Link]:
    """A link for each row, to one of a source's flights."""
    plot_ids = {row.plot_id for row in rows}
    column_of = {flight.pk: column for column, flight in enumerate(flights)}
    scope = {"flight__in": flights, **({"plot__in": plot_ids} if len(plot_ids) < 1000 else {})}
    found: dict[int, dict[int, tuple[float, str]]] = defaultdict(dict)
    covers = Extraction.objects.filter(**scope).values_list("plot", "flight", "cover", "reason")
    for plot_id, flight_id, share, reason in covers:
        found[plot_id][column_of[flight_id]] = (share, reason)
    choices: dict[int, list[LinkChoice]] = defaultdict(list)
    for choice in LinkChoice.objects.filter(**scope):
        choices[choice.plot_id].append(choice)

    timings = [flight.timing for flight in flights]
    ranks = {day: linking.ranks(timings, day) for day in {row.date for row in rows}}
    rank = np.array([ranks[row.date] for row in rows]).reshape(len(rows), len(flights))
    cover = np.zeros(rank.shape)
    for index, row in enumerate(rows):
        for column, (share, _) in found[row.plot_id].items():
            cover[index, column] = share
        for choice in choices.get(row.plot_id, ()):
            if choice.kind == LinkChoice.Kind.EXCLUDE:
                rank[index, column_of[choice.flight_id]] = np.inf
            elif choice.date == row.date:
                rank[index] = np.inf
                rank[index, column_of[choice.flight_id]] = -1

    links = []
    for index, (row, column) in enumerate(zip(rows, linking.choose(rank, cover).tolist(), strict=True)):
        in_reach = [at for at, own in enumerate(rank[index].tolist()) if own < np.inf]
        if any(at not in found[row.plot_id] and flights[at].state != Flight.State.HELD for at in in_reach):
            links.append(Link(reason="its features are being extracted", is_pending=True))
        elif column == linking.NONE:
            exclusions = [c for c in choices.get(row.plot_id, ()) if ranks[row.date][column_of[c.flight_id]] < np.inf]
            links.append(Link(reason=_why_none(row.date, flights, in_reach, found[row.plot_id], exclusions)))
        else:
            flight = flights[column]
            days = abs((flight.date - row.date).days) if flight.date and row.date else None
            links.append(Link(flight, float(cover[index, column]), days, is_pinned=bool(rank[index, column] < 0)))
    return links


def _why_none(
    day: date | None,
    flights: Sequence[Flight],
    in_reach: list[int],
    found: dict[int, tuple[float, str]],
    choices: list[LinkChoice],
) -> str:
    if held := [flights[at] for at in in_reach if at not in found]:
        return f"the flight {held[0]} is held back"
    if excluded := [choice for choice in choices if choice.kind == LinkChoice.Kind.EXCLUDE]:
        return f"its flight is excluded: {excluded[0].reason}"
    if day is None and not in_reach:
        return "the sample has no date, and the flights are not one survey: add the date, or pin a flight"
    cover, reason = max(
        (found[at] for at in in_reach), default=(0, ""), key=lambda own: (own[0], "outside" not in own[1])
    )
    if cover:
        return f"only {np.floor(cover * 100):.0f}% of the plot has valid data, and half is needed"
    covering = [flights[at] for at, (share, _) in found.items() if share >= linking.MIN_COVER]
    gaps = [(abs((own.date - day).days), own.timing.max_days_apart) for own in covering or flights if own.date and day]
    if gaps and (not in_reach or (covering and "outside" in reason)):
        return f"the nearest flight over it is {min(gaps)[0]} days away, and the limit is {min(gaps)[1]}"
    return reason
