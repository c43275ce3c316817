"""Making maps, and looking at them."""

from typing import Any

import django_filters
import django_tables2 as tables
from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path, reverse

from campaigns.access import Action
from campaigns.models import Campaign
from campaigns.sheets.options import parse_options
from campaigns.web import slots
from campaigns.web.forms import DateInput, Form
from campaigns.web.lists import Number, Search
from campaigns.web.overview import count_of, map_settings, tile_template
from campaigns.web.pages import Page, campaign_page
from campaigns.web.slots import Step, Tab
from campaigns.web.tags import unit
from jobs.models import Job
from maps import services
from maps.models import Map
from maps.plan import MapSettings
from modeling.models import ModelRun
from modeling.pages import RUN_PANELS

MAPS_OFFERED = 12


def register() -> None:
    slots.TABS.append(Tab(40, "Maps", "maps", "maps"))
    slots.STEPS.append(_steps)
    slots.LAYERS.append(_layers)
    RUN_PANELS.append(lambda run: ("maps/run_panel.html", {"maps": run.maps.select_related("job")}))


def _maps(campaign: Campaign) -> QuerySet[Map]:
    return campaign.maps.select_related("run__target", "job").defer("run__stored_table", "run__predictions")


def _steps(campaign: Campaign) -> list[Step]:
    done = campaign.maps.exclude(statistics=None).count()
    is_busy = campaign.maps.filter(job__state__in=Job.UNFINISHED).exists()
    status = "Being made …" if is_busy else count_of(done, "map")
    return [Step("Maps", status, done > 0, "maps", "Choose a run", "runs", Action.ANALYSE, is_busy)]


def _layers(campaign: Campaign) -> list[dict[str, Any]]:
    recent = _maps(campaign).exclude(statistics=None)[:MAPS_OFFERED]
    return [_layer(made, is_shown=index == 0) for index, made in enumerate(recent)][::-1]


def _layer(made: Map, is_shown: bool) -> dict[str, Any]:
    slug, target = made.campaign.slug, made.run.target
    return {
        "name": f"{made}: {made.title}",
        "tiles": tile_template(reverse("api-map-tile", args=[slug, made.pk, "prediction", 0, 0, 0])),
        "bounds": made.extent.extent,
        "shown": is_shown,
        "result": {
            "variable": target.key,
            "label": unit(str(target)),
            "range": (made.statistics or {})["legend"],
            "page": made.get_absolute_url(),
            "download": reverse("api-map-raster", args=[slug, made.pk, "prediction"]),
            "staleness": reverse("run-staleness", args=[slug, made.run_id]),
        },
    }


class MapForm(Form):
    date = forms.DateField(required=False, widget=DateInput, help_text="Empty takes the middle sampling date.")
    cell_size = forms.FloatField(required=False, label="Cell size (m)", help_text="Empty takes the plots' size.")
    mask = forms.ChoiceField(choices=[("water", "Leave out water"), ("none", "None")])
    folded = ("date", "cell_size")


class MapTable(tables.Table):
    id = tables.Column("Map", linkify=True)
    title = tables.Column("Of", order_by="run__target__name")
    state = tables.Column(accessor="job__state")
    mean = Number(accessor="statistics__mean", verbose_name="Mean")
    unit = tables.Column(accessor="run__target__unit")
    created_by = tables.Column("By")
    created_at = tables.DateTimeColumn(verbose_name="When")

    def render_id(self, record: Map) -> str:
        return str(record)


class MapFilters(django_filters.FilterSet):
    q = Search("run__target__name", "run__target__key", "created_by")
    state = django_filters.ChoiceFilter("job__state", choices=Job.State.choices, label="State")


@campaign_page()
def map_list(page: Page) -> HttpResponse:
    return page.list(MapTable, MapFilters(page.request.GET, _maps(page.campaign)), "maps/maps.html")


@campaign_page(Action.ANALYSE)
def new_map(page: Page, run_pk: int) -> HttpResponse:
    run = page.find(ModelRun, run_pk)

    def save(form: MapForm) -> Map:
        return services.start_map(page.user, run, parse_options(MapSettings, form.cleaned_data))

    return page.form(
        MapForm(**page.posted), save, title=f"Map {run.subject.lower()} from run {run.pk}", submit="Make the map"
    )


@campaign_page()
def map_page(page: Page, pk: int) -> HttpResponse:
    made = page.find(Map, pk)
    context: dict[str, Any] = {"made": made, "report": services.report(made)}
    if made.statistics:
        context["map"] = settings = map_settings(page.campaign, bounds=made.extent.extent)
        settings["layers"] = [*(own for own in settings["layers"] if "result" not in own), _layer(made, is_shown=True)]
    return page.render("maps/map.html", **context)


urlpatterns = [
    path("maps/", map_list, name="maps"),
    path("maps/new/<int:run_pk>/", new_map, name="map-new"),
    path("maps/<int:pk>/", map_page, name="map"),
]
