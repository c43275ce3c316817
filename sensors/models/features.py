from django.db import models
from django.urls import reverse

from campaigns.models import CampaignRecord, Plot
from campaigns.models.base import tracked
from sensors.models.flights import Flight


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
