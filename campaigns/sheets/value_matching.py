"""Pairs a sheet's values with the stored measurements."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

from campaigns.models import Campaign, Measurement, Sample
from campaigns.sheets.changes import Changes
from campaigns.sheets.plot_matching import is_candidate
from campaigns.sheets.rows import Reading, Row
from retrieval.errors import listing

Read = tuple[int, Reading]


def match_values(
    campaign: Campaign, changes: Changes, pairs: Sequence[tuple[Row, Sample]], respect_trash: bool
) -> None:
    stored: dict[tuple[int, int], list[Measurement]] = defaultdict(list)
    for measurement in Measurement.with_trash.filter(sample__in={sample.pk for _, sample in pairs if sample.pk}):
        if is_candidate(measurement, respect_trash):
            stored[measurement.sample_id, measurement.variable_id].append(measurement)
    groups: dict[tuple[int, int], tuple[Sample, list[Read]]] = {}
    for row, sample in pairs:
        for reading in row.readings:
            groups.setdefault((id(sample), id(reading.variable)), (sample, []))[1].append((row.number, reading))

    repeated, implausible = [], []
    for sample, reads in groups.values():
        variable = reads[0][1].variable
        existing = stored.get((sample.pk, variable.pk), [])
        for (number, reading), found in zip(reads, _pair(reads, existing), strict=True):
            found.campaign, found.sample, found.variable = campaign, sample, variable
            found.deleted_at = found.deleted_at or sample.deleted_at
            changes.say(found, number, reading.fields)
            if reading.fields["value"] is not None and not variable.is_plausible(reading.fields["value"]):
                implausible.append(f"{variable.key} {reading.fields['value']:g} in row {number}")
        if len(rows := {number for number, reading in reads if not reading.replicate}) > 1:
            repeated.append(" and ".join(map(str, sorted(rows)[:5])))
    if repeated:
        changes.notes.append(
            f"Rows about one sample are taken as its replicates: {listing(dict.fromkeys(repeated), 3)}."
        )
    if implausible:
        changes.notes.append(f"Outside the plausible range, so check the unit: {listing(implausible, 5)}.")


def _pair(reads: list[Read], existing: list[Measurement]) -> list[Measurement]:
    """Numbered replicates pair by number. Others pair by value first, so that sorting the sheet changes nothing."""
    by_replicate = {m.replicate: m for m in sorted(existing, key=lambda m: m.deleted_at is None)}
    paired = {
        index: by_replicate.setdefault(reading.replicate, Measurement(replicate=reading.replicate))
        for index, (_, reading) in enumerate(reads)
        if reading.replicate
    }
    named = {id(measurement) for measurement in paired.values()}
    free = {m.pk: m for m in existing if id(m) not in named}
    for was_said in (True, False):
        by_value: dict[float | None, list[Measurement]] = defaultdict(list)
        for measurement in reversed(free.values()):
            by_value[measurement.from_file.get("value", measurement.value) if was_said else measurement.value].append(
                measurement
            )
        for index, (_, reading) in enumerate(reads):
            if index not in paired and (equal := by_value[reading.fields["value"]]):
                paired[index] = free.pop(equal.pop().pk)
    # What is left of the file's values corrects what is left of the stored ones, or else is new.
    spare = (m for m in free.values() if not m.deleted_at)
    numbers = (str(number) for number in count(1) if str(number) not in by_replicate)
    return [paired.get(i) or next(spare, None) or Measurement(replicate=next(numbers)) for i in range(len(reads))]
