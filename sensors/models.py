from functools import cached_property
from pathlib import Path

import pghistory
from django.contrib.gis.db import models
from django.core.validators import MaxValueValidator, RegexValidator
from django.urls import reverse

from campaigns.models import CampaignRecord, Plot, StoredFile
from campaigns.models.base import tracked
from campaigns.models.campaign import MAX_DAYS_APART
from jobs.models import Job
from retrieval.linking import Timing
from retrieval.raster.layout import Layout
from retrieval.sensors import SENSORS

# These follow from the files and the admin's answers, so they have no history of their own.
FOUND_FIELDS = ["state", "problem", "stored_layout", "footprint", "pixel_m", "job"]


@pghistory.track(exclude=["from_file", *FOUND_FIELDS])
class Flight(CampaignRecord):
    """One acquisition, from the air or from orbit, or a timeless layer."""

    class State(models.TextChoices):
        CHECKING = "checking"
        READY = "ready"
        HELD = "held", "Held back"

    changed_by = "MANAGE"

    sensor = models.CharField(max_length=60)
    source = models.CharField(
        max_length=40,
        validators=[RegexValidator(r"\A[\w-]+\Z", "Use letters, digits, - and _.")],
        help_text="The prefix of its features, as in s2.NDVI. Flights with one source fill the same columns.",
    )
    date = models.DateField(null=True, blank=True, help_text="Leave it empty for a layer that serves every sample.")
    max_days_apart = models.PositiveIntegerField(
        null=True, blank=True, validators=[MaxValueValidator(MAX_DAYS_APART)], help_text="Empty takes the campaign's."
    )
    reading = models.JSONField(default=dict, blank=True)
    # Rises whenever the values that the flight gives may have changed.
    revision = models.PositiveIntegerField(default=0, editable=False)

    state = models.CharField(max_length=10, choices=State, default=State.CHECKING)
    problem = models.TextField(blank=True)
    stored_layout = models.JSONField(null=True, blank=True)
    footprint = models.GeometryField(null=True, blank=True)
    pixel_m = models.FloatField(null=True, blank=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, blank=True, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.source}, {self.date or 'timeless'}"

    def get_absolute_url(self) -> str:
        return reverse("flight", args=[self.campaign.slug, self.pk])

    @property
    def sensor_name(self) -> str:
        return SENSORS[self.sensor].name

    @property
    def is_ready(self) -> bool:
        return self.state == self.State.READY

    @cached_property
    def layout(self) -> Layout:
        return Layout.model_validate(self.stored_layout)

    @property
    def timing(self) -> Timing:
        return Timing(self.date, self.campaign.max_days_apart if self.max_days_apart is None else self.max_days_apart)

    def stored_files(self) -> list[StoredFile]:
        return [own.file for own in self.files.select_related("file")]

    def paths(self) -> list[Path]:
        return [file.path for file in self.stored_files()]


class FlightFile(models.Model):
    """A layout refers to its files by `position`."""

    flight = models.ForeignKey(Flight, models.CASCADE, related_name="files")
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    position = models.PositiveIntegerField()

    class Meta:
        ordering = ["position"]

    def __str__(self) -> str:
        return self.file.name


class Overview(models.Model):
    """A thinned copy of a large layer, to draw from."""

    flight = models.ForeignKey(Flight, models.CASCADE, related_name="overviews")
    file = models.ForeignKey(StoredFile, models.CASCADE, related_name="+")
    layer = models.PositiveIntegerField()

    def __str__(self) -> str:
        return self.file.name


class Extraction(models.Model):
    """What a flight measured at a plot, or why it has nothing. It is deleted when either of them changes."""

    plot = models.ForeignKey(Plot, models.CASCADE, related_name="extractions")
    flight = models.ForeignKey(Flight, models.CASCADE, related_name="extractions", db_index=False)
    cover = models.FloatField()
    values = models.JSONField(default=dict)
    reason = models.CharField(max_length=300, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["flight", "plot"], name="one_extraction_a_pair")]

    def __str__(self) -> str:
        return f"Flight {self.flight_id} at plot {self.plot_id}"


@tracked
class LinkChoice(CampaignRecord):
    """Overrides the linking rule. An exclusion holds for all of a plot's samples, a pin for those of one date."""

    class Kind(models.TextChoices):
        PIN = "pin", "Pin"
        EXCLUDE = "exclude", "Exclude"

    changed_by = "ANALYSE"

    plot = models.ForeignKey(Plot, models.CASCADE, related_name="link_choices")
    flight = models.ForeignKey(Flight, models.CASCADE, related_name="link_choices")
    kind = models.CharField(max_length=10, choices=Kind)
    date = models.DateField(null=True, blank=True)
    reason = models.CharField(max_length=300)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.flight} at plot {self.plot.code}"

    def get_absolute_url(self) -> str:
        return reverse("plot", args=[self.campaign.slug, self.plot_id])
