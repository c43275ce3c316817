"""Finds or makes the visit and the sample that each row is about: by label, or by plot, date and depth."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import Q
from django.db.models.functions import Lower

from campaigns.merging import plain
from campaigns.models import Plot, Sample, Visit
from campaigns.sheets.plot_matching import PlotMatcher, is_candidate
from campaigns.sheets.rows import Row
from retrieval.errors import InputError, listing

KEY_FIELDS = ("date", "depth_top_cm", "depth_bottom_cm", "label")
VISIT_FIELDS = ("conditions", "tide", "standing_water_cm")
NO_LAYER = (None, None)
_IF_NEW = "If it is new, set new_samples to true."

Key = tuple[Any, ...]


def _key(date: datetime.date | None, top: float | None, bottom: float | None, label: str) -> Key:
    return plain(date), top, bottom, label.casefold()


def _keys(sample: Sample) -> list[Key]:
    """What a sample goes by: its date, layer and label, and those that a file gave it before they were corrected."""
    now = [getattr(sample, name) for name in KEY_FIELDS]
    return [_key(*now), _key(*(sample.from_file.get(name, own) for name, own in zip(KEY_FIELDS, now, strict=True)))]


def _fits(said: Key, key: Key) -> bool:
    return all(part in (None, "") or part == own for part, own in zip(said, key, strict=True))


class SampleMatcher:
    def __init__(self, plots: PlotMatcher, rows: Sequence[Row], plot_of: dict[int, Plot], respect_trash: bool) -> None:
        self.campaign, self.changes, self.plot_of = plots.campaign, plots.changes, plot_of
        plot_ids = {plot.pk for plot in plot_of.values() if plot.pk}
        labels = {row.label.lower() for row in rows if row.number not in plot_of}
        stored = Sample.with_trash.alias(folded=Lower("label")).filter(Q(plot__in=plot_ids) | Q(folded__in=labels))
        # These are keyed by the plot object's identity, since new plots have no id yet.
        self.samples: dict[int, list[Sample]] = defaultdict(list)
        self.exact: dict[tuple[int, Key], Sample] = {}
        self.visits: dict[tuple[int, Any], Visit] = {}
        self.dates: dict[int, set[Any]] = defaultdict(set)
        self.by_label: dict[str, list[Sample]] = defaultdict(list)
        for sample in sorted(stored.filter(campaign=self.campaign), key=lambda sample: sample.deleted_at is None):
            if is_candidate(sample, respect_trash) and sample.plot_id in plots.by_id:
                sample.plot = plots.by_id[sample.plot_id]
                plot_ids.add(sample.plot_id)
                self.samples[id(sample.plot)].append(sample)
                self.exact.setdefault((id(sample.plot), _keys(sample)[1]), sample)
                self.exact[id(sample.plot), _keys(sample)[0]] = sample
                self.by_label[sample.label.casefold()].append(sample)
                if sample.date and not sample.deleted_at:
                    self.dates[id(sample.plot)].add(plain(sample.date))
        for visit in sorted(Visit.with_trash.filter(plot__in=plot_ids), key=lambda visit: visit.deleted_at is None):
            if is_candidate(visit, respect_trash):
                visit.plot = plots.by_id[visit.plot_id]
                self.visits[id(visit.plot), visit.from_file.get("date", plain(visit.date))] = visit
                self.visits[id(visit.plot), plain(visit.date)] = visit
                if not visit.deleted_at:
                    self.dates[id(visit.plot)].add(plain(visit.date))
        self.in_sheet: dict[int, set[Key]] = defaultdict(set)
        for row in rows:
            if row.number in plot_of:
                self.in_sheet[id(plot_of[row.number])].add(_key(row.date, *row.layer, row.label))

    def match(self, row: Row, is_sample: bool, may_add: bool, has_dates: bool) -> Sample | None:
        """The row's sample, if it is about one. `may_add` lets it start a visit or layer beside others."""
        plot, date, sample = self.plot_of.get(row.number), row.date, None
        if plot is None:
            sample = self._by_label(row)
            plot = self.plot_of[row.number] = sample.plot
        elif is_sample:
            sample = self._of_plot(plot, row, may_add, has_dates)
        if sample:
            self.changes.say(
                sample, row.number, {name: row.said[name] for name in ("subsamples", "notes") if name in row.said}
            )
            date = sample.date
        said = {name: row.said[name] for name in VISIT_FIELDS if name in row.said}
        if said and not date:
            raise InputError(f"{listing(said)} belong(s) to a visit, which needs a date.")
        if date and not plot.deleted_at and (said or (not sample and plain(date) not in self.dates[id(plot)])):
            new = Visit(campaign=self.campaign, plot=plot, date=date, from_file={"date": plain(date)})
            self.changes.say(self.visits.setdefault((id(plot), plain(date)), new), row.number, said)
        return sample

    def _by_label(self, row: Row) -> Sample:
        labelled = self.by_label[row.label.casefold()]
        said = _key(row.date, *row.layer, "")
        fitting = _prefer_live([sample for sample in labelled if any(_fits(said, key) for key in _keys(sample))])
        if len(fitting) > 1:
            raise InputError(f"{len(fitting)} samples have the label '{row.label}'. Add their plot, date or depth.")
        if labelled and not fitting:
            raise InputError(f"the sample '{row.label}' has another date or depth: {_describe(labelled[0])}.")
        if not fitting:
            raise InputError(f"no sample has the label '{row.label}'. Check it, or add the plot's code.")
        return fitting[0]

    def _of_plot(self, plot: Plot, row: Row, may_add: bool, has_dates: bool) -> Sample:
        date, said = row.date, _key(row.date, *row.layer, row.label)
        if not row.geometry and not may_add:
            own = self.samples[id(plot)]
            fitting = _prefer_live([sample for sample in own if any(_fits(said, key) for key in _keys(sample))])
            if has_dates and not date:
                fitting = [sample for sample in fitting if not sample.date] or fitting
            # A visit may have a sample with no depth, for its leaf area, beside its layers.
            fitting = [s for s in fitting if (s.depth_top_cm, s.depth_bottom_cm) == row.layer] or fitting
            if len({sample.date for sample in fitting}) == 1:
                fitting = [sample for sample in fitting if sample.label.casefold() == said[3]] or fitting
            if len(fitting) > 1:
                options = listing(map(_describe, fitting), 4)
                raise InputError(
                    f"it fits {len(fitting)} samples of {plot.code} ({options}). Add the date, depth or label."
                )
            if fitting:
                return fitting[0]
            date = self._date_of_new(plot, row)
        key = _key(date, *row.layer, row.label)
        if (id(plot), key) not in self.exact:
            values = dict(zip(KEY_FIELDS, (date, *row.layer, row.label), strict=True))
            self.exact[id(plot), key] = Sample(
                campaign=self.campaign,
                plot=plot,
                deleted_at=plot.deleted_at,
                from_file={name: plain(value) for name, value in values.items()},
                **values,
            )
        return self.exact[id(plot), key]

    def _date_of_new(self, plot: Plot, row: Row) -> datetime.date | None:
        """A row with no position fits no sample. It may add one, unless it looks like a slip for one that exists.

        It does not, where its sheet also lists all the visits and samples that the plot has: that is a growing log.
        """
        dates, listed = self.dates[id(plot)], self.in_sheet[id(plot)]
        day = plain(row.date)
        if day is None and len(dates) > 1:
            raise InputError(f"{plot.code} was visited on {listing(sorted(dates), 4)}. Add the date.")
        day = day or next(iter(dates), None)
        live = [sample for sample in self.samples[id(plot)] if not sample.deleted_at]
        unlisted = [s for s in live if not any(_fits(said, key) for said in listed for key in _keys(s))]
        is_log = not unlisted and all(sample.date for sample in live) and dates <= {key[0] for key in listed}
        if day and day not in dates and not is_log:
            known = listing(sorted(dates), 4) if dates else "an undated one"
            raise InputError(f"{plot.code} has no visit on {day}, only {known}. Check the date. {_IF_NEW}")
        for sample in unlisted:
            if plain(sample.date) == day and (sample.depth_top_cm is None) == (row.layer == NO_LAYER):
                raise InputError(
                    f"{plot.code} has no such sample, but has {_describe(sample)}. Check the row. {_IF_NEW}"
                )
        return datetime.date.fromisoformat(day) if day else None


def _prefer_live(samples: list[Sample]) -> list[Sample]:
    return [sample for sample in samples if not sample.deleted_at] or samples


def _describe(sample: Sample) -> str:
    return " ".join(str(part) for part in (sample.date or "undated", sample.layer, sample.label) if part)
