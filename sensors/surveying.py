"""The job that reads a new or corrected flight through, and finds it ready or holds it back."""

import tempfile
from pathlib import Path

import shapely

from campaigns.geometry import to_geos
from campaigns.models import StoredFile
from campaigns.services.writing import lock
from jobs import queue
from jobs.runner import Work
from retrieval.raster import plausibility
from retrieval.raster.layout import HeldBack
from retrieval.raster.reader import LayerReader
from retrieval.raster.survey import survey
from sensors.models import Flight, Overview


def survey_flight(work: Work, flight_id: int, revision: int) -> None:
    # In the trash too, so that it is ready if it is restored.
    this_revision = Flight.with_trash.filter(pk=flight_id, revision=revision)
    if not (flight := this_revision.first()):
        return
    with tempfile.TemporaryDirectory() as folder:
        overviews = [Path(folder, f"overview-{number}.tif") for number in range(len(flight.layout.layers))]
        try:
            footprint = _survey(work, flight, overviews)
            plausibility.check(flight.layout)
            found = {"state": Flight.State.READY, "footprint": to_geos(footprint)}
        except HeldBack as question:
            problem = str(question)
            for file in flight.stored_files():
                problem = problem.replace(file.path.name, file.name)
            found, overviews = {"state": Flight.State.HELD, "problem": problem}, []
        with work.publishing(before=lambda: lock(flight.campaign_id)):
            if not this_revision.update(stored_layout=flight.layout.model_dump(mode="json"), **found):
                return
            for number, path in enumerate(overviews):
                if path.exists():
                    file = StoredFile.keep(flight.campaign_id, path, path.name)
                    Overview.objects.create(flight=flight, layer=number, file=file)
            if found["state"] == Flight.State.READY:
                queue.submit_unless_queued("extract", flight.campaign_id, flight_id=flight.pk)


def _survey(work: Work, flight: Flight, overviews: list[Path]) -> shapely.Geometry:
    outlines: list[shapely.Geometry] = []
    paths, layers = flight.paths(), flight.layout.layers
    for layer, overview in zip(layers, overviews, strict=True):
        with LayerReader(layer, paths) as reader:
            outlines.append(
                survey(reader, overview, lambda share: work.progress((len(outlines) + share) / len(layers)))
            )
    return shapely.union_all(outlines)
