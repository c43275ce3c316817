"""Maps, their rasters and their tiles."""

from typing import Any

from django.db.models import QuerySet
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from campaigns import access
from campaigns.access import Action
from campaigns.api.campaigns import JobSerializer
from campaigns.api.viewsets import PREFIX, CampaignView, CampaignViewSet, file_response, tile_response, tile_schema
from campaigns.sheets.options import parse_options
from campaigns.spreadsheet import write_csv
from campaigns.web.pages import csv_response
from maps import services, viewing, zones
from maps.models import Map
from maps.plan import MapSettings
from modeling.models import ModelRun


class MapSerializer(serializers.ModelSerializer):
    job = JobSerializer()

    class Meta:
        model = Map
        fields = ["id", "run", "statistics", "job", "created_by", "created_at"]


class MapRequest(MapSettings):
    run: int


class Maps(CampaignViewSet):
    model = Map
    serializer_class = MapSerializer
    filterset_fields = ["job__state"]
    writing = Action.ANALYSE

    def get_queryset(self) -> QuerySet[Map]:
        return super().get_queryset().select_related("job").defer("stored_plan")

    @extend_schema(request=MapRequest, responses={202: MapSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        asked = parse_options(MapRequest, request.data)
        run = access.find(request.user, ModelRun, campaign=self.campaign, pk=asked.run)
        made = services.start_map(request.user, run, MapSettings(**asked.model_dump(exclude={"run"})))
        return Response(MapSerializer(made).data, status=202)

    @extend_schema(responses=dict)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """All that `map --json` prints, with the job."""
        made = self.get_object()
        return Response({**MapSerializer(made).data, **services.report(made)})


class MapView(CampaignView):
    def made(self) -> Map:
        return access.find(self.request.user, Map, campaign=self.campaign, pk=self.kwargs["pk"])


class LayerRaster(MapView):
    """A Cloud-Optimised GeoTIFF. It answers range requests."""

    @extend_schema(responses={(200, "image/tiff"): OpenApiTypes.BINARY})
    def get(self, request: Request, layer: str, **_: Any) -> HttpResponseBase:
        return file_response(request, get_object_or_404(self.made().layers, name=layer).file, "image/tiff")


class LayerTile(MapView):
    @tile_schema
    def get(self, request: Request, layer: str, z: int, x: int, y: int, **_: Any) -> HttpResponse:
        return tile_response(viewing.tile(self.made(), layer, z, x, y))


class Values(MapView):
    """Each layer's value at `lon,lat`, or its profile along `lon,lat;lon,lat`."""

    @extend_schema(parameters=[OpenApiParameter("at", required=True)], responses=dict)
    def get(self, request: Request, **_: Any) -> Response:
        return Response(viewing.values_along(self.made(), request.query_params.get("at", "")))


class ZoneTable(MapView):
    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.BINARY})
    def get(self, request: Request, **_: Any) -> HttpResponse:
        made = self.made()
        response = csv_response(f"{self.campaign.slug}-map-{made.pk}-zones.csv")
        write_csv(response, zones.lines(made))
        return response


class PrintFigure(MapView):
    @extend_schema(responses={(200, "image/png"): OpenApiTypes.BINARY, (200, "application/pdf"): OpenApiTypes.BINARY})
    def get(self, request: Request, kind: str, **_: Any) -> HttpResponse:
        made = self.made()
        if not (content_type := {"png": "image/png", "pdf": "application/pdf"}.get(kind)):
            raise Http404
        disposition = f'attachment; filename="{self.campaign.slug}-map-{made.pk}.{kind}"'
        return HttpResponse(
            viewing.print_figure(made, kind), content_type, headers={"Content-Disposition": disposition}
        )


router = SimpleRouter()
router.register(PREFIX + "maps", Maps, "api-map")

urlpatterns = [
    path("campaigns/<slug:slug>/maps/<int:pk>/<slug:layer>.tif", LayerRaster.as_view(), name="api-map-raster"),
    path(
        "campaigns/<slug:slug>/maps/<int:pk>/<slug:layer>/<int:z>/<int:x>/<int:y>.png",
        LayerTile.as_view(),
        name="api-map-tile",
    ),
    path("campaigns/<slug:slug>/maps/<int:pk>/values", Values.as_view(), name="api-map-values"),
    path("campaigns/<slug:slug>/maps/<int:pk>/zones.csv", ZoneTable.as_view(), name="api-map-zone-table"),
    path("campaigns/<slug:slug>/maps/<int:pk>/figure.<slug:kind>", PrintFigure.as_view(), name="api-map-figure"),
    *router.urls,
]
