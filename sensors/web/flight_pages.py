"""Registering, correcting and looking at flights."""

import re
from pathlib import Path
from typing import Any

import django_filters
import django_tables2 as tables
from django import forms
from django.http import HttpResponse

from campaigns.access import Action
from campaigns.history import history
from campaigns.web.forms import FilesField, RecordForm
from campaigns.web.lists import Number, Search
from campaigns.web.overview import map_settings
from campaigns.web.pages import Page, campaign_page
from retrieval import crs, features
from retrieval.raster.arranging import Reading
from retrieval.sensors import SENSORS
from sensors import services
from sensors.models import Flight
from sensors.web.panels import flight_layer


class NamesField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [name.strip() for name in re.split("[,;]", super().clean(value)) if name.strip()]


class FlightForm(RecordForm):
    sensor = forms.ChoiceField(choices=lambda: [(key, sensor.name) for key, sensor in SENSORS.items()])
    uploads = FilesField(label="Files", help_text="GeoTIFFs: one stack, one file a band, or the tiles of one mosaic.")
    bands = NamesField(required=False, help_text="In file order, such as: blue, green, red, rededge, nir.")
    scale = forms.FloatField(required=False, help_text="Value = stored × scale + offset.")
    offset = forms.FloatField(required=False)
    crs = forms.CharField(required=False, label="CRS", help_text="Where the files carry none, or a wrong one.")
    categorical = NamesField(required=False, help_text="The covariate bands that hold classes.")
    field_order = ["sensor", "date", "uploads"]
    folded = ("source", "max_days_apart", *Reading.model_fields)
    folded_title = "What the files do not say"

    class Meta:
        model = Flight
        fields = ["sensor", "date", "source", "max_days_apart"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["source"].required = False
        self.initial.update(self.instance.reading)
        if self.instance.pk:
            self.fields["uploads"].required, self.fields["uploads"].label = False, "Replace the files"

    def is_unfolded(self) -> bool:
        return bool(self.instance.pk) or super().is_unfolded()

    def values(self) -> dict[str, Any]:
        reading = Reading(**{name: self.cleaned_data[name] for name in Reading.model_fields})
        return {**super().values(), "reading": reading.model_dump(mode="json", exclude_defaults=True)}


class FlightTable(tables.Table):
    source = tables.Column(linkify=True)
    date = tables.DateColumn(default="timeless")
    sensor_name = tables.Column("Sensor", order_by="sensor")
    pixel_m = Number("Pixel (m)")
    state = tables.Column()


class FlightFilters(django_filters.FilterSet):
    q = Search("source", "sensor")
    state = django_filters.ChoiceFilter(choices=Flight.State.choices, label="State")


@campaign_page()
def flight_list(page: Page) -> HttpResponse:
    flights = page.campaign.flights.defer("stored_layout", "footprint").order_by("source", "date")
    return page.list(FlightTable, FlightFilters(page.request.GET, flights), "sensors/flights.html")


@campaign_page()
def flight_page(page: Page, pk: int) -> HttpResponse:
    flight = page.find(Flight, pk)
    context: dict[str, Any] = {"flight": flight, "files": flight.stored_files(), "history": history([flight])}
    if flight.stored_layout:
        channels = {c.band: c for layer in flight.layout.layers for piece in layer.pieces for c in piece.channels}
        context["bands"] = [(band, channels[band.name]) for band in flight.layout.bands]
        context["crs"] = crs.label(flight.layout.finest.crs)
        context["features"] = features.offered(flight.layout)
    if flight.is_ready and flight.footprint:
        layers = [flight_layer(flight, is_shown=True)]
        context["map"] = map_settings(page.campaign, layers=layers, bounds=flight.footprint.extent, bare=True)
    return page.render("sensors/flight.html", **context)


@campaign_page(Action.MANAGE)
def edit_flight(page: Page, pk: int | None = None) -> HttpResponse:
    flight = page.find(Flight, pk) if pk else Flight(campaign=page.campaign)

    def save(form: FlightForm) -> Flight:
        files = [services.Given(Path(own.temporary_file_path()), own.name) for own in form.cleaned_data["uploads"]]
        return services.save_flight(page.user, flight, form.values(), form.cleaned_data["version"], files)

    title = f"Correct the flight {flight}" if pk else "Register a flight"
    return page.form(FlightForm(**page.posted, instance=flight), save, title=title, notice=flight.problem)
