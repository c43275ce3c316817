"""Watching and cancelling background work."""

from django.http import HttpResponse
from django.views.decorators.http import require_POST

from campaigns.access import Action
from campaigns.services.jobs import cancel_job
from campaigns.web.pages import Page, campaign_page
from jobs.models import Job


@campaign_page()
def progress(page: Page, pk: int) -> HttpResponse:
    """A fragment that polls itself, and reloads the page around it when the job ends."""
    job = page.find(Job, pk)
    response = page.render("jobs/progress.html", job=job)
    if job.is_finished:
        response["HX-Refresh"] = "true"
    return response


@require_POST
@campaign_page(Action.ANALYSE)
def cancel(page: Page, pk: int) -> HttpResponse:
    cancel_job(page.user, page.find(Job, pk))
    return HttpResponse(headers={"HX-Refresh": "true"})
