"""Making maps, and looking at them."""

from pathlib import Path
from typing import Any

import django_filters
import django_tables2 as tables
from django.db.models import QuerySet
from django.http import HttpResponse
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from campaigns.access import Action
from campaigns.geometry import to_geojson
from campaigns.models import Campaign
from campaigns.web import slots
from campaigns.web.lists import Number, Search
from campaigns.web.overview import count_of, map_settings
from campaigns.web.pages import Page, campaign_page
from campaigns.web.slots import Step, Tab
from campaigns.web.tags import unit
from jobs.models import Job
from maps import services, viewing, zones
from maps.forms import ChangeForm, MapForm, ZoneForm
from maps.models import Map, Zone
from maps.planning import plan_map
from maps.scenes import masked_share
from modeling.models import ModelRun
from modeling.pages import RUN_PANELS
from modeling.services import AFTER_TRAINING
from retrieval.errors import InputError

MAPS_OFFERED = 12


def register() -> None:
    slots.TABS.append(Tab(40, "Maps", "maps", "maps"))
    slots.STEPS.append(_steps)
    slots.LAYERS.append(_layers)
    AFTER_TRAINING.append(services.map_if_asked)
    RUN_PANELS.append(lambda run: ("maps/run_panel.html", {"maps": run.maps.select_related("job")}))


def _maps(campaign: Campaign) -> QuerySet[Map]:
    return campaign.maps.select_related("run__target", "job").defer(
        "run__stored_table", "run__predictions", "run__findings"
    )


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
        "tiles": viewing.tiles_url(made, "prediction"),
        "bounds": made.extent.extent,
        "shown": is_shown,
        "result": {
            # Plots share the legend only where their values are of the same kind.
            "variable": "" if made.earlier_id or made.run.settings.depth else target.key,
            "diverging": bool(made.earlier_id),
            "label": unit(str(target)),
            "range": (made.statistics or {})["legend"],
            "page": made.get_absolute_url(),
            "download": reverse("api-map-raster", args=[slug, made.pk, "prediction"]),
            "staleness": reverse("run-staleness", args=[slug, made.run_id]),
        },
    }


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
        return services.start_map(page.user, run, form.settings())

    form = MapForm(**page.posted, initial={"mask": run.settings.steps.mask})
    title = f"Map {run.subject.lower()} from run {run.pk}"
    return page.form(form, save, "maps/new.html", run=run, title=title, submit="Make the map")


@campaign_page(Action.ANALYSE)
def map_preview(page: Page, run_pk: int) -> HttpResponse:
    run, form = page.find(ModelRun, run_pk), MapForm(page.request.GET)
    if not form.is_valid() or not run.features:
        return HttpResponse()
    try:
        plan = plan_map(run, form.settings())
        return page.render("maps/preview.html", plan=plan, share=masked_share(run, plan), problem="")
    except InputError as error:
        return page.render("maps/preview.html", problem=str(error))


@campaign_page(Action.ANALYSE)
def new_change(page: Page, pk: int) -> HttpResponse:
    made, form = page.find(Map, pk), ChangeForm(**page.posted)
    choice: Any = form.fields["earlier"]
    choice.queryset, choice.label_from_instance = services.comparable(made), lambda own: f"{own}: {own.title}"

    def save(form: ChangeForm) -> Map:
        return services.start_change(page.user, made, form.cleaned_data["earlier"])

    notice = "" if choice.queryset else "There is no other map of this variable yet. Make one for another date."
    return page.form(form, save, title=f"{made}: {made.title}, minus another", submit="Map the change", notice=notice)


def _viewer(made: Map) -> dict[str, Any]:
    """What static/quadrat/viewer.js needs."""
    scale, stored = {"range": (made.statistics or {})["legend"], "diverging": bool(made.earlier_id)}, made.paths
    scales: dict[str, dict[str, Any]] = {"applicability": {"range": viewing.APPLICABILITY_RANGE}, "classes": {}}
    labels = {name: viewing.LABELS[name] for name in stored} | ({"classes": "Classes"} if made.plan.breaks else {})
    others = _maps(made.campaign).exclude(statistics=None).exclude(pk=made.pk)[:MAPS_OFFERED]
    return {
        "layers": [
            {"label": label, "tiles": viewing.tiles_url(made, name), **scales.get(name, scale)}
            for name, label in labels.items()
        ],
        "hatching": "applicability" in stored and viewing.tiles_url(made, "extrapolated"),
        "others": [_layer(own, is_shown=False) for own in others],
        "values": reverse("api-map-values", args=[made.campaign.slug, made.pk]),
        "unit": unit(made.run.target.unit),
        "zones": [{"name": zone.name, "geometry": to_geojson(zone.geometry)} for zone in made.campaign.zones.all()],
    }


@campaign_page()
def map_page(page: Page, pk: int) -> HttpResponse:
    made = page.find(Map, pk)
    context: dict[str, Any] = {"made": made, "report": services.report(made)}
    if made.statistics:
        context["map"] = settings = map_settings(page.campaign, bounds=made.extent.extent, viewer=_viewer(made))
        settings["layers"] = [*(own for own in settings["layers"] if "result" not in own), _layer(made, is_shown=True)]
        context["histogram"] = {
            "kind": "histogram",
            "label": unit(str(made.run.target)),
            **made.statistics["histogram"],
        }
        context["classes"] = viewing.classes(made)
    return page.render("maps/map.html", **context)


@campaign_page()
def zone_table(page: Page, pk: int) -> HttpResponse:
    made = page.find(Map, pk)
    return page.render("maps/zones.html", made=made, zones=zones.results(made))


@require_POST
@campaign_page(Action.ANALYSE)
def add_zones(page: Page, pk: int) -> HttpResponse:
    def add() -> None:
        form = ZoneForm(page.request.POST, page.request.FILES)
        if not form.is_valid():
            raise InputError(*(str(error) for errors in form.errors.values() for error in errors))
        if upload := form.cleaned_data["file"]:
            zones.add_zones(page.user, page.campaign, zones.read_zones(Path(upload.temporary_file_path()), upload.name))
        else:
            zones.add_zones(page.user, page.campaign, [(form.cleaned_data["name"], form.drawn())])

    return page.act(add, page.find(Map, pk), "The zones are under the map.")


@require_POST
@campaign_page(Action.ANALYSE)
def delete_zone(page: Page, pk: int, zone_pk: int) -> HttpResponse:
    made, zone = page.find(Map, pk), page.find(Zone, zone_pk)
    return page.act(lambda: zones.delete_zone(page.user, zone), made, f"{zone} is removed.")


urlpatterns = [
    path("maps/", map_list, name="maps"),
    path("maps/new/<int:run_pk>/", new_map, name="map-new"),
    path("maps/new/<int:run_pk>/preview/", map_preview, name="map-preview"),
    path("maps/<int:pk>/", map_page, name="map"),
    path("maps/<int:pk>/change/", new_change, name="map-change"),
    path("maps/<int:pk>/zones/", zone_table, name="map-zones"),
    path("maps/<int:pk>/zones/add/", add_zones, name="zone-add"),
    path("maps/<int:pk>/zones/<int:zone_pk>/delete/", delete_zone, name="zone-delete"),
]
