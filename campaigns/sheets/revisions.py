"""A date, depth or label corrected in a file corrects its sample; it must not leave a twin behind."""

from collections import defaultdict

from campaigns.merging import plain
from campaigns.models import Sample
from campaigns.sheets.rows import Row
from campaigns.sheets.sample_matching import KEY_FIELDS, SampleMatcher

Pairs = list[tuple[Row, Sample]]


def with_corrected_keys(pairs: Pairs, samples: SampleMatcher, in_manifest: bool) -> Pairs:
    """In a revised sheet, one of a plot's samples has gone while one with the same label or values has come.

    A sheet is a revision if it still has a sample that came from it. A manifest's is one too if most of its new
    samples have the values of those that went; next month's data under the same name does not.
    """
    changes = samples.changes
    overlaps = any(sample.pk and sample.from_file.get("sheet") == changes.sheet for _, sample in pairs)
    if not overlaps and not in_manifest:
        return pairs
    arrivals: dict[int, Pairs] = defaultdict(list)
    for row, sample in pairs:
        if sample.pk is None and sample.plot.pk:
            arrivals[id(sample)].append((row, sample))
    replaced: dict[int, Sample] = {}
    taken: set[int] = set()
    for identity, own in arrivals.items():
        new, rows = own[0][1], [row for row, _ in own]
        earlier = [s for s in samples.samples[id(new.plot)] if s.from_file.get("sheet") == changes.sheet]
        gone = [s for s in earlier if not (s.deleted_at or changes.mentions(s) or s.pk in taken)]
        twins = [sample for sample in gone if _is_twin(sample, rows, overlaps, in_manifest)]
        twins = [sample for sample in twins if (sample.layer, sample.label) == (new.layer, new.label)] or twins
        if len(twins) == 1:
            replaced[identity] = twins[0]
            taken.add(twins[0].pk)
    if not overlaps and 2 * len(replaced) <= len(arrivals):
        return pairs
    for identity, twin in replaced.items():
        changes.transfer(arrivals[identity][0][1], twin, KEY_FIELDS)
        _move_visit(arrivals[identity][0][1], twin, samples)
    return [(row, replaced.get(id(sample), sample)) for row, sample in pairs]


def _is_twin(sample: Sample, rows: list[Row], by_label: bool, by_layer: bool) -> bool:
    values = {(reading.variable.pk, reading.fields["value"]) for row in rows for reading in row.readings}
    from_sheet = sample.measurements.filter(from_file__sheet=sample.from_file["sheet"])
    stored = {(m.variable_id, m.from_file.get("value")) for m in from_sheet}
    is_alike = (sample.depth_top_cm, sample.depth_bottom_cm, sample.label) == (*rows[0].layer, rows[0].label)
    has_same_values = values == stored and (values or (by_layer and is_alike))
    return bool(has_same_values or (by_label and sample.label and sample.label == rows[0].label))


def _move_visit(new: Sample, twin: Sample, samples: SampleMatcher) -> None:
    changes = samples.changes
    gone, come = (samples.visits.get((id(twin.plot), plain(own.date))) for own in (twin, new))
    is_gone = gone and gone.from_file.get("sheet") == changes.sheet and not (gone.deleted_at or changes.mentions(gone))
    if gone and is_gone and come and come.pk is None and changes.mentions(come):
        changes.transfer(come, gone, ["date"])
