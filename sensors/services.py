"""Registering and correcting flights, and keeping features in step with them and with the plots."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from django.utils import timezone

from campaigns.access import Action, Actor
from campaigns.geometry import to_geos, to_shapely
from campaigns.models import Campaign, StoredFile
from campaigns.services.writing import changing, current, write
from jobs import queue
from jobs.models import Job
from retrieval import crs
from retrieval.errors import InputError, listing
from retrieval.raster.arranging import Reading, arrange
from retrieval.raster.files import RasterFile, describe
from retrieval.raster.layout import HeldBack
from retrieval.sensors import SENSORS
from sensors.models import Extraction, Flight, FlightFile, LinkChoice


@dataclass(frozen=True)
class Given:
    """A file that the user hands over, and what they call it."""

    path: Path
    name: str
    sha256: str = ""


def save_flight(
    actor: Actor, flight: Flight, values: Mapping[str, Any], version: int | None = None, files: Sequence[Given] = ()
) -> Flight:
    """Register a flight or correct it. `files` replace those that it has.

    Files that cannot be used at all are refused. Where they only leave a question open, the flight is kept and held
    back until it is answered.
    """
    with changing(actor, flight.campaign, Action.MANAGE):
        flight = current(flight, version) if flight.pk else flight
        sensor = values.get("sensor", flight.sensor)
        if sensor not in SENSORS:
            raise InputError(f"There is no sensor '{sensor}'. The sensors are {listing(SENSORS, 30)}.", field="sensor")
        if not files and not flight.pk:
            raise InputError("A flight needs at least one file.", field="files")
        values = {**values, "source": values.get("source", flight.source) or sensor}
        must_read = bool(files) or any(
            values.get(n, getattr(flight, n)) != getattr(flight, n) for n in ("sensor", "reading")
        )
        # Saving a flight whose check broke off tries again.
        if must_read or (flight.job and flight.job.state == Job.State.FAILED):
            given = files or [Given(file.path, file.name) for file in flight.stored_files()]
            values |= _understand(given, sensor, Reading(**values.get("reading", flight.reading)))
            values["revision"] = flight.revision + 1
        write(flight, values)
        if files:
            _replace_files(flight, files)
        if "revision" in values:
            _survey_again(flight)
    return flight


def _understand(files: Sequence[Given], sensor: str, reading: Reading) -> dict[str, Any]:
    described = [describe(file.path, file.name, reading.crs) for file in files]
    found: dict[str, Any] = {"state": Flight.State.CHECKING, "problem": "", "stored_layout": None, "pixel_m": None}
    try:
        layout = arrange(described, SENSORS[sensor], reading)
        found |= {"stored_layout": layout.model_dump(mode="json"), "pixel_m": layout.finest.pixel_m()}
    except HeldBack as question:
        found |= {"state": Flight.State.HELD, "problem": str(question)}
    return {**found, "footprint": _extent(described)}


def _extent(files: Sequence[RasterFile]) -> Any:
    """The files' frames, which stand in for the footprint until the survey has found the valid data."""
    frames = []
    for file in files:
        corners = [file.transform @ (col * file.width, row * file.height) for col in (0, 1) for row in (0, 1)]
        lonlat = crs.transform(corners, file.crs, crs.LONLAT)
        if np.isfinite(lonlat).all():
            frames.append(shapely.MultiPoint(lonlat).convex_hull)
    return to_geos(shapely.union_all(frames)) if frames else None


def _replace_files(flight: Flight, files: Sequence[Given]) -> None:
    """The files that are replaced stay in storage: what a user gave is never lost."""
    unchanged = {(file.name, file.sha256): file for file in flight.stored_files()}
    flight.files.all().delete()
    for position, given in enumerate(files):
        file = unchanged.get((given.name, given.sha256))
        file = file or StoredFile.keep(flight.campaign_id, given.path, given.name, given.sha256)
        FlightFile.objects.create(flight=flight, file=file, position=position)


def _survey_again(flight: Flight) -> None:
    flight.extractions.all().delete()
    for overview in flight.overviews.select_related("file"):
        overview.file.discard()
    if flight.job:
        queue.cancel(flight.job)
    flight.job = None
    if flight.state == Flight.State.CHECKING:
        flight.job = queue.submit("survey", flight.campaign_id, flight_id=flight.pk, revision=flight.revision)
    flight.save(update_fields=["job"])


def follow_plots(campaign: Campaign, moved: Sequence[int] | None, **_: Any) -> None:
    stale = Extraction.objects.filter(flight__campaign=campaign)
    (stale if moved is None else stale.filter(plot__in=moved)).delete()
    request_extraction(campaign)


def request_extraction(campaign: Campaign) -> list[Job]:
    flights = campaign.flights.filter(state=Flight.State.READY).values_list("pk", flat=True)
    return [queue.submit_unless_queued("extract", campaign.pk, flight_id=pk) for pk in flights]


def outlines(campaign: Campaign) -> list[shapely.Geometry]:
    return [to_shapely(own) for own in campaign.flights.exclude(footprint=None).values_list("footprint", flat=True)]


def choose_link(actor: Actor, choice: LinkChoice, values: Mapping[str, Any], version: int | None = None) -> LinkChoice:
    """Pin or exclude a flight for a plot. It replaces any choice that it contradicts."""
    with changing(actor, choice.campaign, Action.ANALYSE):
        choice = current(choice, version) if choice.pk else choice
        write(choice, values)
        if choice.kind == LinkChoice.Kind.EXCLUDE and choice.date:
            raise InputError("An exclusion holds for every date: leave the date empty.", field="date")
        for other in choice.plot.link_choices.exclude(pk=choice.pk).select_related("flight"):
            both_pins = other.kind == choice.kind == LinkChoice.Kind.PIN
            same_slot = other.date == choice.date and other.flight.source == choice.flight.source
            if same_slot if both_pins else other.flight == choice.flight:
                write(other, {"deleted_at": timezone.now()})
    return choice
