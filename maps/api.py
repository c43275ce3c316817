"""Maps, their rasters and their tiles."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from campaigns import access
from campaigns.access import Action
from campaigns.api.campaigns import JobSerializer
from campaigns.api.viewsets import PREFIX, CampaignView, CampaignViewSet, file_response, tile_response, tile_schema
from campaigns.sheets.options import parse_options
from maps import services
from maps.models import Map, MapLayer
from maps.plan import MapSettings
from modeling.models import ModelRun
from retrieval import drawing

RAMP = "viridis"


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


class LayerView(CampaignView):
    def layer(self) -> MapLayer:
        made = access.find(self.request.user, Map, campaign=self.campaign, pk=self.kwargs["pk"])
        return get_object_or_404(made.layers, name=self.kwargs["layer"])


class LayerRaster(LayerView):
    """A Cloud-Optimised GeoTIFF. It answers range requests."""

    @extend_schema(responses={(200, "image/tiff"): OpenApiTypes.BINARY})
    def get(self, request: Request, **_: Any) -> HttpResponseBase:
        return file_response(request, self.layer().file, "image/tiff")


class LayerTile(LayerView):
    @tile_schema
    def get(self, request: Request, z: int, x: int, y: int, **_: Any) -> HttpResponse:
        layer = self.layer()
        low, high = (layer.map.statistics or {})["legend"]
        return tile_response(drawing.ramp_png(drawing.cog_tile(layer.file.path, z, x, y), low, high, RAMP))


router = SimpleRouter()
router.register(PREFIX + "maps", Maps, "api-map")

urlpatterns = [
    path("campaigns/<slug:slug>/maps/<int:pk>/<slug:layer>.tif", LayerRaster.as_view(), name="api-map-raster"),
    path(
        "campaigns/<slug:slug>/maps/<int:pk>/<slug:layer>/<int:z>/<int:x>/<int:y>.png",
        LayerTile.as_view(),
        name="api-map-tile",
    ),
    *router.urls,
]
