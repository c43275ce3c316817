"""Launching runs, and reporting on them."""

from typing import Any

from campaigns.access import Action, Actor
from campaigns.models import Campaign
from campaigns.services.writing import changing
from jobs import queue
from modeling.freezing import freeze, target_of
from modeling.frozen import RunSettings
from modeling.models import ModelRun


def launch_run(actor: Actor, campaign: Campaign, settings: RunSettings) -> ModelRun:
    """Whatever makes a run hopeless is refused here, before there is a job."""
    with changing(actor, campaign, Action.ANALYSE) as campaign:
        return ModelRun.objects.create(
            campaign=campaign,
            target=target_of(campaign, settings.target),
            stored_settings=settings.model_dump(mode="json"),
            stored_table=freeze(campaign, settings).model_dump(mode="json"),
            created_by=actor.username,
            job=queue.submit("train", campaign.pk),
        )


def report(run: ModelRun) -> dict[str, Any]:
    """A run as `train --json` and the API give it."""
    samples = run.stored_table["samples"]
    return {
        "run": run.pk,
        "target": run.target.key,
        "unit": run.target.unit,
        "settings": run.stored_settings,
        "n": len(samples),
        "features": run.features,
        "validation": run.validation,
        "predictions": [
            {"plot": sample["plot"], "date": sample["date"], "observed": sample["observed"], **prediction}
            for sample, prediction in zip(samples, run.predictions, strict=False)
        ],
        "excluded": run.stored_table["excluded"],
        "notes": run.stored_table["notes"],
        "versions": run.versions,
    }
