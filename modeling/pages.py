"""Launching runs, and reading them."""

from collections.abc import Callable
from typing import Any

import django_filters
import django_tables2 as tables
from django import forms
from django.http import HttpResponse
from django.urls import path

from campaigns.access import Action
from campaigns.models import Campaign
from campaigns.sheets.options import parse_options
from campaigns.web import slots
from campaigns.web.forms import Form
from campaigns.web.lists import Number, Search
from campaigns.web.overview import count_of, variables_in_use
from campaigns.web.pages import Page, campaign_page
from campaigns.web.slots import Step, Tab
from campaigns.web.tags import figure, unit
from jobs.models import Job
from modeling import services, staleness
from modeling.frozen import RunSettings
from modeling.models import ModelRun

# A template and its context, from higher apps.
RUN_PANELS: list[Callable[[ModelRun], tuple[str, dict[str, Any]]]] = []


def register() -> None:
    slots.TABS.append(Tab(30, "Runs", "runs", "runs"))
    slots.STEPS.append(_steps)


def _steps(campaign: Campaign) -> list[Step]:
    done = campaign.runs.filter(job__state=Job.State.DONE)
    status = count_of(done.count(), "run")
    if latest := done.values_list("target__key", "validation__r2").first():
        status += f"; the latest has held-out R² {figure(latest[1], 2)} for {latest[0]}"
    is_busy = campaign.runs.filter(job__state__in=Job.UNFINISHED).exists()
    status = "Training …" if is_busy else status
    return [Step("Model runs", status, bool(latest), "runs", "Launch a run", "run-new", Action.ANALYSE, is_busy)]


class LaunchForm(Form):
    target = forms.ChoiceField()
    depth = forms.CharField(required=False, label="Depth (cm)", help_text="For a target sampled in layers, like 0-30.")
    sources = forms.MultipleChoiceField(
        required=False, widget=forms.CheckboxSelectMultiple, help_text="None means all."
    )
    seed = forms.IntegerField(initial=0, min_value=0, help_text="The same seed gives the same result.")
    folded = ("sources", "seed")

    def __init__(self, *args: Any, campaign: Campaign, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        sources = dict.fromkeys(campaign.flights.values_list("source", flat=True))
        self.fields["target"].choices = [(own.key, unit(str(own))) for own in variables_in_use(campaign)]  # type: ignore[attr-defined]
        self.fields["sources"].choices = [(source, source) for source in sources]  # type: ignore[attr-defined]


class RunTable(tables.Table):
    id = tables.Column("Run", linkify=True)
    subject = tables.Column("Target", order_by="target__name")
    state = tables.Column(accessor="job__state")
    r2 = Number("Held-out R²", accessor="validation__r2", digits=2)
    rmse = Number("RMSE", accessor="validation__rmse")
    unit = tables.Column(accessor="target__unit")
    created_by = tables.Column("By")
    created_at = tables.DateTimeColumn(verbose_name="When")

    def render_id(self, record: ModelRun) -> str:
        return str(record)


class RunFilters(django_filters.FilterSet):
    q = Search("target__name", "target__key", "created_by")
    state = django_filters.ChoiceFilter("job__state", choices=Job.State.choices, label="State")


@campaign_page()
def run_list(page: Page) -> HttpResponse:
    runs = page.campaign.runs.select_related("target", "job").defer("stored_table", "predictions")
    return page.list(RunTable, RunFilters(page.request.GET, runs), "modeling/runs.html")


@campaign_page(Action.ANALYSE)
def new_run(page: Page) -> HttpResponse:
    def save(form: LaunchForm) -> ModelRun:
        return services.launch_run(page.user, page.campaign, parse_options(RunSettings, form.cleaned_data))

    form = LaunchForm(**page.posted, campaign=page.campaign)
    notice = "" if variables_in_use(page.campaign) else "There is nothing to model yet: add measured values first."
    return page.form(form, save, title="Launch a model run", submit="Launch", notice=notice)


@campaign_page()
def run_page(page: Page, pk: int) -> HttpResponse:
    run = page.find(ModelRun, pk)
    report = services.report(run)
    chart = {"kind": "agreement", "points": report["predictions"], "label": unit(str(run.target))}
    return page.render(
        "modeling/run.html", run=run, report=report, chart=chart, panels=[own(run) for own in RUN_PANELS]
    )


@campaign_page()
def run_staleness(page: Page, pk: int) -> HttpResponse:
    """A fragment, since it takes building the training table again."""
    run = page.find(ModelRun, pk)
    return page.render("modeling/staleness.html", run=run, changes=staleness.changes_since(run))


urlpatterns = [
    path("runs/", run_list, name="runs"),
    path("runs/new/", new_run, name="run-new"),
    path("runs/<int:pk>/", run_page, name="run"),
    path("runs/<int:pk>/staleness/", run_staleness, name="run-staleness"),
]
