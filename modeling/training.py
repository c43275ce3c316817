"""The job that trains a run's model. Only workers and commands import this, and the learners with it."""

import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np

from campaigns.models import StoredFile
from jobs.runner import Work
from modeling.freezing import groups_of
from modeling.models import ModelRun
from retrieval.learning.groups import deal
from retrieval.learning.metrics import score
from retrieval.learning.training import train

FOLDS = 5


def train_run(work: Work) -> None:
    run = ModelRun.objects.get(job=work.job)
    table, seed = run.table, run.settings.seed
    folds = deal(groups_of(table), FOLDS, np.random.default_rng(seed))
    trained = train(table.columns, table.categorical, table.observed, folds, seed, work.progress)
    run.features = table.features
    run.validation = {"method": "grouped", "folds": len(np.unique(folds)), **score(table.observed, trained.held_out)}
    run.predictions = [
        {"fold": fold, "predicted": predicted, "fitted": fitted}
        for fold, predicted, fitted in zip(
            folds.tolist(), trained.held_out.tolist(), trained.fitted.tolist(), strict=True
        )
    ]
    run.versions = {name: version(name) for name in ("numpy", "scikit-learn")}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"run-{run.pk}.npz")
        trained.model.save(path)
        with work.publishing():
            run.model_file = StoredFile.keep(run.campaign_id, path, path.name)
            run.save()
