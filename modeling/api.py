"""Model runs."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from campaigns.access import Action
from campaigns.api.campaigns import JobSerializer
from campaigns.api.viewsets import PREFIX, CampaignViewSet
from campaigns.sheets.options import parse_options
from modeling import services, staleness
from modeling.models import ModelRun
from modeling.settings import RunSettings


class RunSerializer(serializers.ModelSerializer):
    target = serializers.CharField(source="target.key")
    job = JobSerializer()

    class Meta:
        model = ModelRun
        fields = ["id", "target", "validation", "job", "created_by", "created_at"]


class Runs(CampaignViewSet):
    model = ModelRun
    serializer_class = RunSerializer
    filterset_fields = ["target__key", "job__state"]
    writing = Action.ANALYSE

    def get_queryset(self) -> QuerySet[ModelRun]:
        return super().get_queryset().select_related("target", "job").defer("stored_table", "predictions", "findings")

    @extend_schema(request=RunSettings, responses={202: RunSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        run = services.launch_run(request.user, self.campaign, parse_options(RunSettings, request.data))
        return Response(RunSerializer(run).data, status=202)

    @extend_schema(responses=dict)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """All that `train --json` prints, with the job and what has changed since the launch."""
        run = self.get_object()
        return Response(
            {**RunSerializer(run).data, **services.report(run), "out_of_date": staleness.changes_since(run)}
        )


router = SimpleRouter()
router.register(PREFIX + "runs", Runs, "api-run")
urlpatterns = router.urls
