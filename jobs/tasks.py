"""The Celery side: one task, and a sweep that makes up for lost workers and lost messages."""

import logging
import threading
import time
from typing import Any

from celery import current_app, shared_task
from celery.signals import worker_ready
from django.db import connection

from jobs import queue, runner
from jobs.models import Job

SWEEP_EVERY_S = 5

logger = logging.getLogger(__name__)


@shared_task(name=queue.TASK)
def run(job_id: int) -> None:
    runner.run(job_id)


def sweep() -> None:
    queue.recover()
    with current_app.connection_for_write() as broker:
        waiting = broker.SimpleQueue(current_app.amqp.default_queue).queue.queue_declare().message_count
    # While messages wait, they may well be for these jobs.
    if not waiting:
        queue.announce(list(Job.objects.filter(state=Job.State.QUEUED).order_by("pk").values_list("pk", flat=True)))


@worker_ready.connect
def start_sweeping(**_: Any) -> None:
    def forever() -> None:
        while True:
            try:
                sweep()
            except Exception:
                logger.exception("The sweep failed, and will be tried again")
            connection.close()
            time.sleep(SWEEP_EVERY_S)

    threading.Thread(target=forever, daemon=True).start()
