"""The jobs that make a map: one that splits it and later joins it, and one for each block."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely

from campaigns.models import StoredFile
from jobs import storage
from jobs.runner import Work
from maps import statistics
from maps.models import Map, MapBlock, MapLayer
from maps.scenes import scenes_under
from retrieval.errors import InputError
from retrieval.learning.model import Model
from retrieval.mapping import reading
from retrieval.mapping.cells import Mapper
from retrieval.mapping.cog import write_cogs
from retrieval.mapping.summary import Summary

_model_at = lru_cache(maxsize=2)(Model.load)


def make_map(work: Work) -> None:
    made = Map.objects.get(job=work.job)
    if made.later and made.earlier:
        changes = reading.differences(made.later.paths, made.earlier.paths, made.plan.grid, made.settings.layer_names)
        _publish(work, made, ((block.col, block.row, values) for block, values in changes))
    elif work.job.children.exists():
        _publish(work, made, ((own.col, own.row, np.load(storage.local_path(own.key))) for own in made.blocks.all()))
    else:
        blocks = made.plan.grid.blocks(made.settings.block_size, shapely.from_wkb(made.plan.covered_wkb))
        work.split("map-block", [{"map_id": made.pk, "col": block.col, "row": block.row} for block in blocks])


def make_block(work: Work, map_id: int, col: int, row: int) -> None:
    made = Map.objects.select_related("run__model_file").defer("run__predictions", "run__findings").get(pk=map_id)
    assert made.run.model_file
    plan, model = made.plan, _model_at(made.run.model_file.path)
    grid, area = plan.grid.block(col, row, made.settings.block_size), shapely.from_wkb(plan.area_wkb)
    scenes = scenes_under(made.run, plan, grid)
    block = Mapper(model, scenes, area, plan.mask, plan.survey, made.settings.layer_names).block(grid)
    with storage.scratch_folder() as folder:
        np.save(path := Path(folder, f"map-{map_id}.npy"), block.values)
        with work.publishing():
            key = storage.save(path, "blocks", path.name)
            MapBlock.objects.create(map=made, col=col, row=row, key=key, masked_cells=block.masked_cells)


def _tags(made: Map) -> dict[str, str]:
    scores = made.run.validation or {}
    return {
        "campaign": made.campaign.name,
        "variable": made.title,
        "map": str(made.pk),
        "run": str(made.run_id),
        "recipe": made.run.settings.recipe,
        "date": str(made.plan.date or ""),
        "flights": "; ".join(flight.name for flight in made.plan.flights),
        "validation": f"{scores['method']} folds, held-out RMSE {scores['rmse']:.4g}",
    } | ({"data": "simulated"} if made.campaign.simulated else {})


def _publish(work: Work, made: Map, blocks: Iterable[tuple[int, int, np.ndarray]]) -> None:
    grid, names = made.plan.grid, made.settings.layer_names
    summary, stored = Summary(grid, made.plan.breaks), list(made.blocks.all())

    def counted() -> Iterator[tuple[int, int, np.ndarray]]:
        for col, row, values in blocks:
            work.progress(0.9 + 0.05 * row / grid.height, "Writing the GeoTIFFs")
            summary.add(col, row, values[0], values[-1] if "applicability" in names else None)
            yield col, row, values

    with storage.scratch_folder() as folder:
        units = {Path(folder, f"{name}.tif"): "" if name == "applicability" else made.run.target.unit for name in names}
        write_cogs(units, grid, counted(), _tags(made))
        masked_cells = sum(block.masked_cells for block in stored)
        if not summary.cells:
            cause = "All of them are masked." if masked_cells else "None has valid data from every source."
            raise InputError(f"No cell could be predicted. {cause}")
        made.statistics = {**statistics.of_map(made, summary), "masked_area_m2": masked_cells * grid.cell_m**2}
        with work.publishing():
            for path in units:
                name = f"{made.campaign.slug}-{made.run.target.key}-map-{made.pk}-{path.name}"
                MapLayer.objects.create(map=made, name=path.stem, file=StoredFile.keep(made.campaign_id, path, name))
            made.save(update_fields=["statistics"])
            for block in stored:
                storage.delete_on_commit(block.key)
            made.blocks.all().delete()
