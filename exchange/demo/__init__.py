"""The demo: a simulated campaign with a finished run and map."""

import tempfile
from pathlib import Path

from campaigns.access import OPERATOR
from campaigns.models import Campaign
from exchange.demo.files import SLUG, write_campaign
from exchange.loading import load
from jobs import local
from jobs.models import Job
from maps.plan import MapSettings
from maps.services import start_map
from modeling.frozen import RunSettings
from modeling.services import launch_run
from retrieval.errors import Conflict
from sensors.catching_up import catch_up


def install() -> None:
    """Adds only what is missing, so an interrupted start is completed, and a second one changes nothing."""
    if not Campaign.objects.filter(slug=SLUG).exists():
        with tempfile.TemporaryDirectory() as folder:
            load(OPERATOR, write_campaign(Path(folder)))
    campaign = Campaign.objects.get(slug=SLUG)
    if not campaign.simulated:
        raise Conflict(f"A real campaign has the short name '{SLUG}', so the demo cannot be loaded. Leave out --demo.")
    if campaign.maps.exclude(statistics=None).exists():
        return
    catch_up(campaign)
    if not (run := campaign.runs.filter(job__state=Job.State.DONE).first()):
        run = launch_run(OPERATOR, campaign, RunSettings(target="socd", depth="0-30", sources=["ms"]))
        local.finish([run.job], "Training the demo's model", cancel_if_interrupted=True)
        run.refresh_from_db()
    local.finish([start_map(OPERATOR, run, MapSettings()).job], "Making the demo's map", cancel_if_interrupted=True)
