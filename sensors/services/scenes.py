"""Sentinel scenes from the operator's STAC catalogue."""

import datetime
import tempfile
from collections.abc import Sequence
from pathlib import Path
from zoneinfo import ZoneInfo

import pghistory
from django.conf import settings
from django.contrib.gis.db.models import Extent
from django.db.models import Max, Min

from campaigns.access import Action, Actor, Operator, require
from campaigns.models import Campaign
from campaigns.services.writing import changing, lock
from jobs import queue
from jobs.models import Job
from jobs.runner import Work
from retrieval import stac
from retrieval.errors import InputError
from sensors.models import Flight
from sensors.services.files import Given
from sensors.services.flights import save_flight

# About 300 m around plots that have no study area.
MARGIN_DEGREES = 0.003
SOURCES = {"sentinel-1": "s1", "sentinel-2": "s2"}


def usual_dates(campaign: Campaign) -> dict[str, datetime.date]:
    spans = (own.aggregate(start=Min("date"), end=Max("date")) for own in (campaign.samples, campaign.visits))
    dates, reach = [day for span in spans for day in span.values() if day], datetime.timedelta(campaign.max_days_apart)
    return {"start": min(dates) - reach, "end": max(dates) + reach} if dates else {}


def search(actor: Actor, campaign: Campaign, start: datetime.date, end: datetime.date) -> list[stac.Scene]:
    require(actor, campaign, Action.MANAGE)
    if end < start:
        raise InputError("The last day is before the first.", field="end")
    return _catalogue().search(_bounds(campaign), start, end)


def fetched_ids(campaign: Campaign) -> set[str]:
    return set(campaign.flights.filter(from_file__has_key="scene").values_list("from_file__scene", flat=True))


def request_scenes(actor: Actor, campaign: Campaign, scene_ids: Sequence[str]) -> list[Job]:
    """A user names scenes, never addresses: the worker looks each one up in the catalogue itself."""
    with changing(actor, campaign, Action.MANAGE):
        _catalogue(), _bounds(campaign)
        new = [scene for scene in dict.fromkeys(scene_ids) if scene not in fetched_ids(campaign)]
        return [queue.submit_unless_queued("fetch", campaign.pk, scene_id=scene, user=actor.username) for scene in new]


def fetch_scene(work: Work, scene_id: str, user: str) -> None:
    campaign, scene = work.job.campaign, _catalogue().scene(scene_id)
    taken_at = scene.taken_at.astimezone(ZoneInfo(campaign.time_zone))
    values = {
        **{
            "sensor": scene.sensor,
            "source": SOURCES[scene.sensor],
            "platform": "satellite",
            "from_file": {"scene": scene.id},
        },
        **{"date": taken_at.date(), "time": taken_at.time().replace(microsecond=0)},
        # Terrain-corrected collections hold gamma nought as power.
        "reading": {"backscatter": "power"} if scene.sensor == "sentinel-1" else {},
    }
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for path in stac.fetch(scene, _bounds(campaign), Path(folder)):
            files.append(Given(path, f"{scene.id}/{path.name}"))
            work.progress(len(files) / 12, f"{path.stem} of {scene.id}")
        with pghistory.context(via="the catalogue"), work.publishing(before=lambda: lock(campaign.pk)):
            if scene.id not in fetched_ids(campaign):
                save_flight(Operator(user), Flight(campaign=campaign), values, None, files)


def _catalogue() -> stac.Catalogue:
    if not settings.QUADRAT_STAC_URL:
        raise InputError("The operator has not set a STAC catalogue (QUADRAT_STAC_URL).")
    return stac.Catalogue(settings.QUADRAT_STAC_URL, settings.QUADRAT_STAC_COLLECTIONS)


def _bounds(campaign: Campaign) -> stac.Bounds:
    boxes = [
        own
        for own in (
            campaign.plots.aggregate(box=Extent("geometry"))["box"],
            campaign.study_area and campaign.study_area.extent,
        )
        if own
    ]
    if not boxes:
        raise InputError("The campaign needs a study area or plots first, to say where to look.")
    west, south, east, north = zip(*boxes, strict=True)
    return (
        min(west) - MARGIN_DEGREES,
        min(south) - MARGIN_DEGREES,
        max(east) + MARGIN_DEGREES,
        max(north) + MARGIN_DEGREES,
    )
