"""The jobs that make a map: one that splits it and later joins it, and one for each block."""

import tempfile
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely

from campaigns.models import StoredFile
from jobs import storage
from jobs.runner import Work
from maps.models import Map, MapBlock, MapLayer
from retrieval.errors import InputError
from retrieval.features import Features
from retrieval.learning.model import Model
from retrieval.mapping.cells import Scene, predict_block
from retrieval.mapping.cog import write_cog
from retrieval.mapping.summary import Summary
from retrieval.places import Grid
from sensors.models import Flight

_model_at = lru_cache(maxsize=2)(Model.load)


def make_map(work: Work) -> None:
    made = Map.objects.get(job=work.job)
    if work.job.children.exists():
        _join(work, made)
    else:
        work.split("map-block", [{"map_id": made.pk, "col": col, "row": row} for col, row in _corners(made)])


def make_block(work: Work, map_id: int, col: int, row: int) -> None:
    made = Map.objects.select_related("run__model_file").get(pk=map_id)
    assert made.run.model_file
    plan, model = made.plan, _model_at(made.run.model_file.path)
    grid = plan.grid.block(col, row, made.settings.block_size)
    block = predict_block(
        model, _scenes(made, grid), grid, shapely.from_wkb(plan.area_wkb), made.settings.mask == "water"
    )
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, block.prediction)
        with work.publishing():
            key = storage.save(Path(file.name), "blocks", f"map-{map_id}.npy")
            MapBlock.objects.create(map=made, col=col, row=row, key=key, masked_cells=block.masked_cells)


def _scenes(made: Map, block: Grid) -> dict[str, list[Scene]]:
    table = made.run.table
    sources: dict[str, list[Scene]] = {planned.source: [] for planned in made.plan.flights}
    for planned in made.plan.flights:
        if shapely.box(*planned.bounds).intersects(shapely.box(*block.bounds)):
            if not (flight := Flight.objects.filter(pk=planned.id, revision=planned.revision).first()):
                raise InputError(f"The flight {planned.name} was corrected or deleted while the map was being made.")
            features = Features(flight.layout, table.own_indices, table.ndvi_ranges.get(planned.source))
            sources[planned.source].append(Scene(flight.imagery(), features, planned.rank))
    return sources


def _corners(made: Map) -> Iterator[tuple[int, int]]:
    """Blocks that no source reaches are never made."""
    grid, size = made.plan.grid, made.settings.block_size
    covered = shapely.from_wkb(made.plan.covered_wkb)
    shapely.prepare(covered)
    for row in range(0, grid.height, size):
        for col in range(0, grid.width, size):
            if covered.intersects(shapely.box(*grid.block(col, row, size).bounds)):
                yield col, row


def _join(work: Work, made: Map) -> None:
    blocks, summary, grid = list(made.blocks.all()), Summary(made.plan.grid), made.plan.grid

    def read() -> Iterator[tuple[int, int, np.ndarray]]:
        for done, block in enumerate(blocks):
            work.progress(0.9 + 0.05 * done / len(blocks), "Writing the GeoTIFF")
            values = np.load(storage.local_path(block.key))
            summary.add(block.col, block.row, values)
            yield block.col, block.row, values

    tags = {
        "campaign": made.campaign.name,
        "variable": made.run.subject,
        "run": str(made.run_id),
        "date": str(made.plan.date or ""),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "prediction.tif")
        write_cog(
            path, grid, read(), made.run.target.unit, tags | ({"data": "simulated"} if made.campaign.simulated else {})
        )
        masked_cells = sum(block.masked_cells for block in blocks)
        if not summary.cells:
            cause = "All of them are masked as water." if masked_cells else "None has valid data from every source."
            raise InputError(f"No cell could be predicted. {cause}")
        with work.publishing():
            name = f"{made.campaign.slug}-{made.run.target.key}-map-{made.pk}-{path.name}"
            MapLayer.objects.create(map=made, name=path.stem, file=StoredFile.keep(made.campaign_id, path, name))
            made.statistics = {**summary.result(), "masked_area_m2": masked_cells * grid.cell_m**2}
            made.save(update_fields=["statistics"])
            for block in blocks:
                storage.delete_on_commit(block.key)
            made.blocks.all().delete()
