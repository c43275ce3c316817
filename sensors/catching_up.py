"""For commands: bring a campaign's features up to date in this process."""

from campaigns.models import Campaign
from jobs import local, queue
from jobs.models import Job
from sensors.extraction import lacking
from sensors.models import Flight


def catch_up(campaign: Campaign) -> None:
    if surveys := list(campaign.jobs.filter(kind="survey", state__in=Job.UNFINISHED)):
        local.finish(surveys, "Checking flights")
    # A job that a killed process left running is not waited for: a new one does what it left undone.
    jobs = list(campaign.jobs.filter(kind="extract", state=Job.State.QUEUED))
    for flight in campaign.flights.filter(state=Flight.State.READY):
        if lacking(flight).exists():
            jobs.append(queue.submit_unless_queued("extract", campaign.pk, flight_id=flight.pk))
    if jobs:
        local.finish(list(set(jobs)), "Extracting features")
