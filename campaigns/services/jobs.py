from campaigns.access import Action, Actor, require
from jobs import queue
from jobs.kinds import KINDS
from jobs.models import Job
from retrieval.errors import Conflict


def cancel_job(actor: Actor, job: Job) -> None:
    require(actor, job.campaign, Action.ANALYSE)
    if not KINDS[job.kind].can_be_cancelled:
        raise Conflict("This job keeps the campaign's features up to date, so it cannot be cancelled.")
    queue.cancel(job)
