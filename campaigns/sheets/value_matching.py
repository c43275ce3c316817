"""Pairs a sheet's values with the stored measurements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from campaigns.models import Campaign, Measurement, Sample
from campaigns.sheets.changes import Changes
from campaigns.sheets.plot_matching import is_candidate
from campaigns.sheets.rows import Reading, Row
from retrieval.errors import listing

Read = tuple[int, Reading]
# A value, or the limit that it is below.
Result = tuple[float | None, float | None]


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
        for (number, reading), found in zip(reads, _pair(reads, existing, changes.sheet), strict=True):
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


def _pair(reads: list[Read], existing: list[Measurement], sheet: str) -> list[Measurement]:
    """Numbered replicates pair by number. Others pair by value first, so that sorting the sheet changes nothing."""
    by_replicate = {m.replicate: m for m in sorted(existing, key=lambda m: m.deleted_at is None)}
    paired = {
        index: by_replicate.setdefault(reading.replicate, Measurement(replicate=reading.replicate))
        for index, (_, reading) in enumerate(reads)
        if reading.replicate
    }
    numbers = (str(number) for number in count(1) if str(number) not in by_replicate)
    for index, measurement in paired.items():
        fields = reads[index][1].fields
        if _is_rejected(measurement) and "review" not in fields and _result(fields) not in _results(measurement):
            reruns = [m for m in existing if m.from_file.get("rerun_of") == measurement.replicate]
            fitting = [m for m in reruns if _result(fields) in _results(m)] or [m for m in reruns if _is_kept(m)]
            origin = {"rerun_of": measurement.replicate}
            paired[index] = fitting[0] if fitting else Measurement(replicate=next(numbers), from_file=origin)
    named = {id(measurement) for measurement in paired.values()}
    free = {m.pk: m for m in existing if id(m) not in named}
    for source in (0, 1):
        by_result: dict[Result, list[Measurement]] = defaultdict(list)
        for measurement in reversed(free.values()):
            by_result[_results(measurement)[source]].append(measurement)
        for index, (_, reading) in enumerate(reads):
            if index not in paired and (equal := by_result[_result(reading.fields)]):
                paired[index] = free.pop(equal.pop().pk)
    # What is left of the file's values corrects what is left of the stored ones, or else is new.
    # The re-run of a rejected value replaces neither it nor another sheet's good replicate.
    is_rerun = any(map(_is_rejected, free.values()))
    # Nor can another sheet's one value say which of several it would correct.
    may_correct = not is_rerun and len(free) == len(reads) - len(paired)
    spare = (m for m in free.values() if _is_kept(m) and (may_correct or m.from_file.get("sheet") == sheet))
    return [paired.get(i) or next(spare, None) or Measurement(replicate=next(numbers)) for i in range(len(reads))]


def _is_rejected(measurement: Measurement) -> bool:
    return measurement.review == Measurement.Review.REJECTED


def _is_kept(measurement: Measurement) -> bool:
    return not measurement.deleted_at and not _is_rejected(measurement)


def _result(fields: Mapping[str, Any]) -> Result:
    return fields["value"], fields["detection_limit"] if fields["value"] is None else None


def _results(measurement: Measurement) -> tuple[Result, Result]:
    """As a file last gave it, and as it is now."""
    now = {"value": measurement.value, "detection_limit": measurement.detection_limit}
    return _result(now | measurement.from_file), _result(now)
