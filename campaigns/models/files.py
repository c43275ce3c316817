import hashlib
from pathlib import Path

from django.db import models
from django.urls import reverse

from jobs import storage


def checksum(path: Path) -> str:
    with path.open("rb") as source:
        return hashlib.file_digest(source, "sha256").hexdigest()


class StoredFile(models.Model):
    """A file in storage. It is never altered."""

    campaign = models.ForeignKey("campaigns.Campaign", models.CASCADE, related_name="+")
    name = models.CharField(max_length=500)
    key = models.CharField(max_length=500)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def keep(cls, campaign_id: int, path: Path, name: str, sha256: str = "") -> "StoredFile":
        return cls.objects.create(
            campaign_id=campaign_id,
            name=name[-500:],
            key=storage.save(path, f"campaign-{campaign_id}", name),
            size=path.stat().st_size,
            sha256=sha256 or checksum(path),
        )

    @property
    def path(self) -> Path:
        return storage.local_path(self.key)

    def discard(self) -> None:
        storage.delete_on_commit(self.key)
        self.delete()


class Import(models.Model):
    """A sheet, how it was read, and what it changed."""

    class State(models.TextChoices):
        DRAFT = "draft"
        COMMITTED = "committed"
        UNDONE = "undone"

    campaign = models.ForeignKey("campaigns.Campaign", models.CASCADE, related_name="imports")
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")
    options = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.DRAFT)
    summary = models.JSONField(default=dict)
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Import of {self.file.name}"

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.campaign.slug, self.pk])

    @property
    def outcome(self) -> str:
        parts = [
            f"{count:,} {records if count > 1 else records[:-1]} {verb}"
            for verb in ("added", "changed")
            for records in ("variables", "plots", "visits", "samples", "measurements")
            if (count := self.summary.get(records, {}).get(verb))
        ]
        return ", ".join(parts) or "nothing changed"
