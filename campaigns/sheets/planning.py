"""Works out everything that importing a table would do."""

from collections import defaultdict
from dataclasses import dataclass

from campaigns.models import Campaign, Measurement, Plot, Sample
from campaigns.services.campaigns import settle_crs
from campaigns.services.writing import validate
from campaigns.sheets import placing
from campaigns.sheets.changes import Changes, Claims
from campaigns.sheets.columns import Columns, resolve
from campaigns.sheets.options import SheetOptions
from campaigns.sheets.plot_matching import PlotMatcher
from campaigns.sheets.rows import Row, parse_rows
from campaigns.sheets.sample_matching import KEY_FIELDS, SampleMatcher
from campaigns.sheets.table import Problems, Table, text
from campaigns.sheets.value_matching import match_values
from retrieval.errors import InputError, listing

SAMPLE_ROLES = {"sample", "depth_top_cm", "depth_bottom_cm", "subsamples", "notes", "replicate"}


@dataclass
class Plan:
    changes: Changes
    crs: str
    unread_columns: list[str]


def plan(campaign: Campaign, table: Table, name: str, options: SheetOptions, claims: Claims | None = None) -> Plan:
    """Raises all the sheet's problems together. `claims` is given by a manifest, and shared among its sheets."""
    if not table.rows:
        raise InputError("The sheet has a header, but no rows.")
    problems, in_manifest = Problems(), claims is not None
    changes = Changes(name, problems, {} if claims is None else claims)
    changes.notes += table.notes
    columns = resolve(table, options, list(campaign.variables.all()))
    _define_variables(campaign, columns, changes)
    rows = parse_rows(table, columns, options, campaign.time_zone, problems)
    crs = ""
    if located := [row for row in rows if row.geometry]:
        crs = placing.sheet_crs(table, columns, options, campaign)
        placing.place(located, crs, campaign, options.check_position, problems)
    rows = [row for row in rows if "unreadable" not in row.said]

    plots = PlotMatcher(campaign, changes, in_manifest)
    plot_of = plots.match(rows, "plot" in columns.roles)
    rows = [row for row in rows if row.number in plot_of or (row.label and not row.geometry and "plot" not in row.said)]
    samples = SampleMatcher(plots, rows, plot_of, in_manifest)
    pairs = []
    for row in rows:
        try:
            if sample := samples.match(row, _is_sample(row, columns), options.new_samples, "date" in columns.roles):
                pairs.append((row, sample))
            plots.describe(plot_of[row.number], row)
        except InputError as error:
            problems.add(row.number, "", str(error))
    match_values(campaign, changes, _with_corrected_keys(pairs, samples, changes), in_manifest)
    changes.settle()
    problems.raise_any()
    settle_crs(campaign, [plot.geometry for plot in changes.added[Plot]], save=False)
    if in_manifest:
        _note_what_left_the_file(campaign, changes)
    unread = [
        heading
        for at, heading in enumerate(table.header)
        if at not in columns.used and any(map(text, table.column(at)))
    ]
    return Plan(changes, crs, unread)


def _is_sample(row: Row, columns: Columns) -> bool:
    """A dated field record whose values are still empty is a sample that waits for them."""
    is_waiting = row.geometry and row.date and columns.values and "replicate" not in columns.roles
    return bool(row.readings or row.said.keys() & SAMPLE_ROLES or is_waiting)


def _define_variables(campaign: Campaign, columns: Columns, changes: Changes) -> None:
    for variable in (own.variable for own in columns.values if own.variable.pk is None):
        variable.campaign = campaign
        try:
            validate(variable)
        except InputError as error:
            raise error.within(f"values.{variable.key}") from None
        changes.say(variable, 0, {})


def _with_corrected_keys(
    pairs: list[tuple[Row, Sample]], samples: SampleMatcher, changes: Changes
) -> list[tuple[Row, Sample]]:
    """A date, depth or label corrected in the file corrects its sample; it must not leave a twin behind.

    That is so where this sheet is a revision of one read before, and one of a plot's samples has gone from it while
    one with the same label or the same values has come.
    """
    if not any(sample.pk and sample.from_file.get("sheet") == changes.sheet for _, sample in pairs):
        return pairs
    new: dict[int, dict[int, list[Row]]] = defaultdict(lambda: defaultdict(list))
    fresh = {id(sample): sample for _, sample in pairs if sample.pk is None and sample.plot.pk}
    for row, sample in pairs:
        if id(sample) in fresh:
            new[id(sample.plot)][id(sample)].append(row)
    replaced = {}
    for plot, arrivals in new.items():
        own = [s for s in samples.samples[plot] if s.from_file.get("sheet") == changes.sheet and not s.deleted_at]
        gone = [sample for sample in own if not changes.mentions(sample)]
        for identity, rows in arrivals.items():
            twins = [sample for sample in gone if _is_twin(sample, rows)]
            if len(twins) == 1:
                gone.remove(twins[0])
                replaced[identity] = twins[0]
                changes.transfer(fresh[identity], twins[0], KEY_FIELDS)
    return [(row, replaced.get(id(sample), sample)) for row, sample in pairs]


def _is_twin(sample: Sample, rows: list[Row]) -> bool:
    values = {(reading.variable.pk, reading.fields["value"]) for row in rows for reading in row.readings}
    stored = sample.measurements.filter(from_file__sheet=sample.from_file["sheet"])
    same_values = values and values == {(m.variable_id, m.from_file.get("value")) for m in stored}
    return bool(same_values or (sample.label and sample.label == rows[0].label))


def _note_what_left_the_file(campaign: Campaign, changes: Changes) -> None:
    still_there = {measurement.pk for measurement in changes.records(Measurement)}
    from_sheet = campaign.measurements.filter(from_file__sheet=changes.sheet)
    if gone := [pk for pk in from_sheet.values_list("pk", flat=True) if pk not in still_there]:
        examples = listing(from_sheet.filter(pk__in=gone[:3]))
        changes.notes.append(
            f"{len(gone)} value(s) loaded earlier are no longer in the file ({examples}). "
            "Loading never deletes: reject or delete them in Quadrat if they are wrong."
        )
