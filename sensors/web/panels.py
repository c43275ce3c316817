"""What flights add to a campaign's pages."""

from typing import Any

import shapely
from django.db.models import Count, Q
from django.urls import reverse

from campaigns.access import Action
from campaigns.geometry import to_shapely
from campaigns.models import Campaign, Plot
from campaigns.web import slots
from campaigns.web.overview import count_of, tile_template
from campaigns.web.slots import Step, Tab
from retrieval.linking import MIN_COVER
from sensors import table
from sensors.models import Extraction, Flight


def register() -> None:
    slots.TABS += [Tab(20, "Flights", "flights", "flights"), Tab(21, "Features", "features", "features")]
    slots.STEPS.append(_steps)
    slots.LAYERS.append(_layers)
    slots.PLOT_PANELS.append(_plot_panel)


def flight_layer(flight: Flight, is_shown: bool) -> dict[str, Any]:
    tiles = tile_template(reverse("api-flight-tile", args=[flight.campaign.slug, flight.pk, 0, 0, 0]))
    bounds = flight.footprint.extent if flight.footprint else None
    return {"name": str(flight), "tiles": f"{tiles}?revision={flight.revision}", "bounds": bounds, "shown": is_shown}


def _steps(campaign: Campaign) -> list[Step]:
    counts = campaign.flights.aggregate(all=Count("pk"), held=Count("pk", filter=Q(state=Flight.State.HELD)))
    flights = count_of(counts["all"], "flight") + (f", {counts['held']} held back" if counts["held"] else "")
    live = {"flight__campaign": campaign, "flight__deleted_at": None, "plot__deleted_at": None}
    covered = Extraction.objects.filter(cover__gte=MIN_COVER, **live).values("plot").distinct().count()
    is_busy = table.is_updating(campaign)
    features = (
        "Being extracted …" if is_busy else f"{covered:,} of {count_of(campaign.plots.count(), 'plot')} under imagery"
    )
    is_done = counts["all"] > counts["held"]
    return [
        Step("Flights", flights, is_done, "flights", "Register a flight", "flight-new", Action.MANAGE),
        Step("Features", features, covered > 0 and not is_busy, "features", is_busy=is_busy),
    ]


def _layers(campaign: Campaign) -> list[dict[str, Any]]:
    """All flights are offered. Shown at first is each place's best picture: in colour, fine and recent."""
    flights = list(campaign.flights.filter(state=Flight.State.READY))
    flights.sort(
        key=lambda own: ("red" not in own.layout.roles, own.pixel_m, -(own.date.toordinal() if own.date else 0))
    )
    layers, shown = [], shapely.Polygon()
    for flight in flights:
        ground = to_shapely(flight.footprint).envelope if flight.footprint else shapely.Polygon()
        adds_ground = ground.difference(shown).area > ground.area / 2
        shown = shown.union(ground) if adds_ground else shown
        layers.append(flight_layer(flight, adds_ground))
    return layers[::-1]


def _plot_panel(plot: Plot) -> tuple[str, dict[str, Any]]:
    built = table.build(plot.campaign, plot=plot)
    visits = list({row.date: index for index, row in enumerate(built.rows)}.items())
    return "sensors/plot_panel.html", {
        "links": [(source, day, links[index]) for source, links in built.links.items() for day, index in visits],
        "dates": [day for day, _ in visits],
        "features": [(name, [values[index] for _, index in visits]) for name, values in built.features.items()],
        "choices": plot.link_choices.filter(flight__deleted_at=None).select_related("flight"),
    }
