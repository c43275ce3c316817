"""Puts jobs on the queue, and takes them off it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from jobs.models import Job

TASK = "jobs.run"
# A running job beats every few seconds. One that has been silent for this long has lost its worker.
SILENCE = timedelta(seconds=30)
MAX_INTERRUPTIONS = 5

logger = logging.getLogger(__name__)
_use_broker = True


@contextmanager
def without_broker() -> Iterator[None]:
    """For commands, which run their jobs themselves."""
    global _use_broker
    _use_broker = False
    try:
        yield
    finally:
        _use_broker = True


def submit(kind: str, campaign_id: int, **arguments: Any) -> Job:
    """The job starts once the caller's transaction commits."""
    job = Job.objects.create(kind=kind, campaign_id=campaign_id, arguments=arguments)
    announce([job.pk])
    return job


@transaction.atomic
def submit_unless_queued(kind: str, campaign_id: int, **arguments: Any) -> Job:
    # The row lock keeps a worker from starting the queued job before it can see the caller's change.
    queued = Job.objects.select_for_update().filter(state=Job.State.QUEUED, campaign_id=campaign_id)
    if job := queued.filter(kind=kind, arguments=arguments).first():
        announce([job.pk])
        return job
    return submit(kind, campaign_id, **arguments)


def announce(job_ids: Sequence[int]) -> None:
    """Tell the workers, once the rows are committed. If the broker is down, their sweep finds the jobs later."""

    def send() -> None:
        from celery import current_app

        try:
            for job_id in job_ids:
                current_app.send_task(TASK, [job_id], retry=False)
        except Exception:
            logger.exception("Could not reach the broker")

    if _use_broker:
        transaction.on_commit(send)


def cancel(job: Job) -> None:
    """Stop a job and its children. Running code notices at its next progress report, and can no longer publish."""
    end(job.pk, Job.State.CANCELLED, "Cancelled.")


@transaction.atomic
def end(job_id: int, state: Job.State, message: str) -> None:
    # Parent first, as everywhere, so that locks are always taken in one order.
    for family in (Q(pk=job_id), Q(parent_id=job_id)):
        Job.objects.filter(family, state__in=Job.UNFINISHED).update(state=state, message=message, finished_at=Now())


def recover() -> None:
    """Queue again the jobs whose workers died. A job that keeps killing its worker fails instead."""
    silent = Job.objects.filter(state=Job.State.RUNNING, heartbeat_at__lt=Now() - SILENCE)
    for job in silent.filter(interruptions__gte=MAX_INTERRUPTIONS - 1):
        cause = f"The worker stopped {MAX_INTERRUPTIONS} times during this job. It may have too little memory."
        end(job.parent_id or job.pk, Job.State.FAILED, cause)
    if job_ids := list(silent.values_list("pk", flat=True)):
        silent.filter(pk__in=job_ids).update(state=Job.State.QUEUED, interruptions=F("interruptions") + 1)
        announce(job_ids)
