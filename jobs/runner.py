"""Runs one job, for a Celery worker and a command alike."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import Error as DatabaseFailure
from django.db import InterfaceError, OperationalError, connection
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from jobs import queue
from jobs.kinds import KINDS
from jobs.models import Job
from jobs.storage import storing
from retrieval.errors import InputError

HEARTBEAT_S = 5
PROGRESS_EVERY_S = 0.25

logger = logging.getLogger(__name__)


class ClaimLost(Exception):
    """The job was cancelled, or handed to another worker."""


class Work:
    """One attempt at a job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._reported_at = 0.0

    @property
    def claim(self) -> QuerySet[Job]:
        return Job.objects.filter(pk=self.job.pk, attempt=self.job.attempt, state=Job.State.RUNNING)

    def progress(self, share: float, message: str = "") -> None:
        if time.monotonic() - self._reported_at >= PROGRESS_EVERY_S:
            self._reported_at = time.monotonic()
            if not self.claim.update(progress=share, message=message, heartbeat_at=Now()):
                raise ClaimLost

    @contextmanager
    def publishing(self, before: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Store the result and finish the job, both or neither, and only while this attempt holds the claim.

        `before` takes any lock that others hold while they cancel this job, so that locks come in one order.
        """
        with storing():
            before()
            parent = Job.objects.select_for_update(no_key=True).filter(pk=self.job.parent_id or 0).first()
            if not self.claim.update(state=Job.State.DONE, progress=1, message="", finished_at=Now()):
                raise ClaimLost
            yield
            if parent:
                _count_child(parent)

    def split(self, kind: str, arguments: Sequence[dict[str, Any]]) -> None:
        """Hand the work to child jobs. Once they are all done, this job is run again."""
        with storing():
            if not self.claim.update(state=Job.State.WAITING):
                raise ClaimLost
            children = [
                Job(kind=kind, campaign_id=self.job.campaign_id, parent=self.job, arguments=a) for a in arguments
            ]
            queue.announce([child.pk for child in Job.objects.bulk_create(children)])


def run(job_id: int) -> None:
    """Do a queued job. For any other job this does nothing, so a message may arrive twice."""
    if not (job := _claim(job_id)):
        return
    work = Work(job)
    try:
        with _heartbeat(work):
            import_string(KINDS[job.kind].function)(work, **job.arguments)
        if work.claim.exists():
            with work.publishing():
                pass
    except ClaimLost:
        pass
    except InputError as error:
        _fail(work, str(error))
    except (OperationalError, InterfaceError):
        logger.exception("%s lost the database, and will be tried again", job)
        connection.close()
    except Exception as error:
        logger.exception("%s failed", job)
        _fail(work, f"This is a fault in Quadrat, not in your data ({type(error).__name__}). The log has the details.")


def _claim(job_id: int) -> Job | None:
    with storing():
        taken = Job.objects.filter(pk=job_id, state=Job.State.QUEUED).update(
            state=Job.State.RUNNING, attempt=F("attempt") + 1, heartbeat_at=Now()
        )
        return Job.objects.get(pk=job_id) if taken else None


def _fail(work: Work, message: str) -> None:
    if work.claim.exists():
        queue.end(work.job.parent_id or work.job.pk, Job.State.FAILED, message)


def _count_child(parent: Job) -> None:
    counts = parent.children.aggregate(all=Count("pk"), done=Count("pk", filter=Q(state=Job.State.DONE)))
    parent.progress = 0.9 * counts["done"] / counts["all"]
    parent.message = f"{counts['done']} of {counts['all']} parts"
    if counts["done"] == counts["all"] and parent.state == Job.State.WAITING:
        parent.state = Job.State.QUEUED
        queue.announce([parent.pk])
    parent.save(update_fields=["progress", "message", "state"])


@contextmanager
def _heartbeat(work: Work) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(HEARTBEAT_S):
            try:
                work.claim.update(heartbeat_at=Now())
            except DatabaseFailure:
                connection.close()
        connection.close()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
