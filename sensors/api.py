"""Flights, their tiles, link choices and the training table."""

import math
from pathlib import Path
from typing import Any

from django.http import HttpResponse, JsonResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from campaigns import access
from campaigns.access import Action
from campaigns.api.base import Pagination
from campaigns.api.campaigns import JobSerializer
from campaigns.api.fields import RecordSerializer
from campaigns.api.geojson import geojson_schema
from campaigns.api.viewsets import PREFIX, CampaignView, RecordViewSet, geojson_response, tile_response, tile_schema
from campaigns.geometry import to_geojson
from campaigns.observations import parse_depth
from campaigns.sheets.options import parse_options
from campaigns.spreadsheet import write_csv
from campaigns.web.pages import csv_response
from retrieval.raster import tiles
from retrieval.raster.arranging import Reading
from sensors import services, table
from sensors.models import Flight, LinkChoice

DEPTH = OpenApiParameter("depth", str, description="Combine layers over an interval in centimetres, such as 0-30.")


class FlightSerializer(RecordSerializer):
    files = serializers.ListField(child=serializers.FileField(), write_only=True, required=False)
    reading = serializers.JSONField(required=False, help_text="bands, scale and so on, as in campaign.toml.")
    file_names = serializers.SerializerMethodField()
    job = JobSerializer(read_only=True, allow_null=True)

    class Meta:
        model = Flight
        fields = [
            *("id", "sensor", "source", "date", "max_days_apart", "reading", "files", "file_names"),
            *("state", "problem", "pixel_m", "job", "version"),
        ]
        read_only_fields = ["state", "problem", "pixel_m"]
        extra_kwargs = {"source": {"required": False}}

    def get_file_names(self, flight: Flight) -> list[str]:
        return [file.name for file in flight.stored_files()]

    def validate_reading(self, reading: Any) -> dict[str, Any]:
        return parse_options(Reading, reading).model_dump(mode="json", exclude_defaults=True)


def _save_flight(actor: access.Actor, flight: Flight, values: dict[str, Any], version: int | None) -> Flight:
    files = [services.Given(Path(upload.temporary_file_path()), upload.name) for upload in values.pop("files", ())]
    return services.save_flight(actor, flight, values, version, files)


class Flights(RecordViewSet):
    model, serializer_class, save = Flight, FlightSerializer, _save_flight
    filterset_fields = ["sensor", "source", "date", "state"]
    writing = Action.MANAGE


class LinkChoiceSerializer(RecordSerializer):
    class Meta:
        model = LinkChoice
        fields = ["id", "plot", "flight", "kind", "date", "reason", "version"]


class LinkChoices(RecordViewSet):
    model, serializer_class, save = LinkChoice, LinkChoiceSerializer, services.choose_link
    filterset_fields = ["kind"]
    writing = Action.ANALYSE


class FlightTile(CampaignView):
    @tile_schema
    def get(self, request: Request, slug: str, pk: int, z: int, x: int, y: int) -> HttpResponse:
        flight = access.find(request.user, Flight, campaign=self.campaign, pk=pk, state=Flight.State.READY)
        overview = flight.overviews.filter(layer=0).select_related("file").first()
        layer = flight.layout.layers[0]
        return tile_response(tiles.draw(layer, flight.paths(), overview.file.path if overview else None, z, x, y))


class FlightsGeoJSON(CampaignView):
    """The ground that each flight has valid data for."""

    @geojson_schema
    def get(self, request: Request, slug: str) -> JsonResponse:
        return geojson_response(
            (flight.pk, to_geojson(flight.footprint), {"source": flight.source, "date": flight.date})
            for flight in self.campaign.flights.all()
            if flight.footprint
        )


class TableCSV(CampaignView):
    @extend_schema(parameters=[DEPTH], responses={(200, "text/csv"): OpenApiTypes.STR})
    def get(self, request: Request, slug: str) -> HttpResponse:
        response = csv_response(f"{slug}-table.csv")
        write_csv(response, table.build(self.campaign, parse_depth(request.GET.get("depth", ""))).lines())
        return response


class Table(CampaignView):
    """The training table, with each row's links. `is_updating` says that features are still being extracted."""

    @extend_schema(
        parameters=[DEPTH, OpenApiParameter("page", int), OpenApiParameter("page_size", int)], responses=dict
    )
    def get(self, request: Request, slug: str) -> Response:
        is_updating = table.is_updating(self.campaign)
        built = table.build(self.campaign, parse_depth(request.GET.get("depth", "")))
        header, *lines = built.lines()
        pages, rows = Pagination(), []
        for index in pages.paginate_queryset(range(len(lines)), request) or ():
            cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in lines[index]]
            links = {source: own[index].as_json() for source, own in built.links.items()}
            rows.append({**dict(zip(header, cells, strict=True)), "links": links, "gaps": built.rows[index].gaps})
        response = pages.get_paginated_response(rows)
        response.data["is_updating"] = is_updating
        return response


router = SimpleRouter()
router.register(PREFIX + "flights", Flights, "api-flight")
router.register(PREFIX + "link-choices", LinkChoices, "api-link-choice")

urlpatterns = [
    path(
        "campaigns/<slug:slug>/flights/<int:pk>/tiles/<int:z>/<int:x>/<int:y>.png",
        FlightTile.as_view(),
        name="api-flight-tile",
    ),
    path("campaigns/<slug:slug>/flights.geojson", FlightsGeoJSON.as_view(), name="api-flights-geojson"),
    path("campaigns/<slug:slug>/table/", Table.as_view(), name="api-table"),
    path("campaigns/<slug:slug>/table.csv", TableCSV.as_view(), name="api-table-csv"),
    *router.urls,
]
