"""The demo: a simulated campaign with a run and a map from each of the three studies' recipes."""

import tempfile
from pathlib import Path

from campaigns.access import OPERATOR
from campaigns.models import Campaign
from exchange.demo.files import SLUG, write_campaign
from exchange.loading import load
from jobs import local
from modeling.services import launch_run
from modeling.settings import RunSettings
from retrieval.errors import Conflict
from sensors.catching_up import catch_up

SMALL_BUDGET = {"tuning.trials": 3.0}
# The first is finished before the site starts, and the others while it runs.
RUNS = [
    RunSettings(
        target="socd",
        depth="0-30",
        sources=["ms"],
        recipe="boruta-kriging",
        kriging="on",
        params=SMALL_BUDGET | {"boruta.rounds": 15},
    ),
    RunSettings(target="lai", sources=["hs", "lidar"], recipe="shap-fusion", params=SMALL_BUDGET),
    RunSettings(
        target="ssc", depth="0-10", sources=["s1", "s2", "dem"], recipe="weighted-ranking", params=SMALL_BUDGET
    ),
]


def install() -> None:
    """Adds only what is missing, so an interrupted start is completed, and a second one changes nothing."""
    if not Campaign.objects.filter(slug=SLUG).exists():
        with tempfile.TemporaryDirectory() as folder:
            load(OPERATOR, write_campaign(Path(folder)))
    campaign = Campaign.objects.get(slug=SLUG)
    if not campaign.simulated:
        raise Conflict(f"A real campaign has the short name '{SLUG}', so the demo cannot be loaded. Leave out --demo.")
    if campaign.runs.count() >= len(RUNS):
        return
    catch_up(campaign)
    for settings in RUNS[campaign.runs.count() :]:
        launch_run(OPERATOR, campaign, settings, then_map=True)
        if settings is RUNS[0]:
            for kind, title in (("train", "Training the demo's first model"), ("map", "Making its map")):
                local.finish(list(campaign.jobs.filter(kind=kind)), title)
