"""Keeping features in step with the plots, choosing links, and adding indices."""

from collections.abc import Mapping, Sequence
from typing import Any

import shapely
from django.utils import timezone

from campaigns.access import Action, Actor
from campaigns.geometry import to_shapely
from campaigns.models import Campaign
from campaigns.services.writing import changing, current, write
from jobs import queue
from retrieval.errors import InputError
from sensors.models import Extraction, Flight, LinkChoice, OwnIndex


def follow_plots(campaign: Campaign, moved: Sequence[int] | None, **_: Any) -> None:
    stale = Extraction.objects.filter(flight__campaign=campaign)
    (stale if moved is None else stale.filter(plot__in=moved)).delete()
    for pk in campaign.flights.filter(state=Flight.State.READY).values_list("pk", flat=True):
        queue.submit_unless_queued("extract", campaign.pk, flight_id=pk)


def outlines(campaign: Campaign) -> list[shapely.Geometry]:
    return [to_shapely(own) for own in campaign.flights.values_list("footprint", flat=True) if own]


def choose_link(actor: Actor, choice: LinkChoice, values: Mapping[str, Any], version: int | None = None) -> LinkChoice:
    """Pin or exclude a flight for a plot. It replaces any choice that it contradicts."""
    with changing(actor, choice.campaign, Action.ANALYSE):
        choice = current(choice, version) if choice.pk else choice
        write(choice, values)
        if choice.kind == LinkChoice.Kind.EXCLUDE:
            write(choice, {"date": None})
        elif not _has_rows_on(choice):
            raise InputError(f"Plot {choice.plot.code} has no sample of this date for the pin to serve.", field="date")
        for other in choice.plot.link_choices.exclude(pk=choice.pk).select_related("flight"):
            both_pins = other.kind == choice.kind == LinkChoice.Kind.PIN
            same_slot = other.date == choice.date and other.flight.source == choice.flight.source
            if same_slot if both_pins else other.flight == choice.flight:
                write(other, {"deleted_at": timezone.now()})
    return choice


def _has_rows_on(pin: LinkChoice) -> bool:
    dates = {*pin.plot.samples.values_list("date", flat=True), *pin.plot.visits.values_list("date", flat=True)}
    return pin.date in (dates or {None})


def save_index(actor: Actor, index: OwnIndex, values: Mapping[str, Any], version: int | None = None) -> OwnIndex:
    """It is computed from the stored band means, so it is in the table at once."""
    with changing(actor, index.campaign, Action.ANALYSE):
        index = current(index, version) if index.pk else index
        write(index, values)
    return index
