"""Finds or makes the plot that each row of a sheet is about."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

from campaigns.geometry import to_geos
from campaigns.models import Campaign, CampaignRecord, Plot
from campaigns.sheets.changes import Changes, same
from campaigns.sheets.rows import Row

PLOT_FIELDS = {"stratum": "stratum", "group": "group", "shape": "shape", "size_m": "size_m", "plot_notes": "notes"}
# Under a millimetre: the noise of a round trip through another CRS or format.
UNMOVED_DEGREES = 5e-9


def is_candidate(record: CampaignRecord, respect_trash: bool) -> bool:
    """A manifest is loaded again and again, and must not bring back what someone has thrown out."""
    return record.deleted_at is None or (respect_trash and bool(record.from_file))


class PlotMatcher:
    def __init__(self, campaign: Campaign, changes: Changes, respect_trash: bool) -> None:
        self.campaign, self.changes = campaign, changes
        stored = list(Plot.with_trash.filter(campaign=campaign))
        self.taken_codes = {plot.code for plot in stored}
        # Later entries win: a live plot over one in the trash, and a code over a former one.
        plots = sorted((p for p in stored if is_candidate(p, respect_trash)), key=lambda plot: plot.deleted_at is None)
        self.by_id = {plot.pk: plot for plot in plots}
        self.by_code = {plot.from_file["code"]: plot for plot in plots if "code" in plot.from_file}
        self.by_code |= {plot.code: plot for plot in plots if plot.deleted_at is None or plot.code not in self.by_code}
        self.by_folded_code: dict[str, list[Plot]] = defaultdict(list)
        self.numbered: dict[str, list[Plot]] = defaultdict(list)
        self.spellings: dict[tuple[str, str], str] = {}
        for plot in plots:
            self.by_folded_code[plot.code.casefold()].append(plot)
            if "numbered_at" in plot.from_file:
                self.numbered[plot.from_file["numbered_at"]].append(plot)
            for name in ("stratum", "group"):
                self.spellings.setdefault((name, getattr(plot, name).casefold()), getattr(plot, name))
        self._numbers = (str(number) for number in count(1) if str(number) not in self.taken_codes)
        self._kept_positions: set[str] = set()

    def match(self, rows: Sequence[Row], has_codes: bool) -> dict[int, Plot]:
        """Plots by row number. Rows that only have a sample label are left for the samples to place."""
        plots: dict[int, Plot] = {}
        repeats: Counter[tuple[object, ...]] = Counter()
        # Rows with a position come first, since often only a plot's first row has it.
        for row in sorted(rows, key=lambda row: row.geometry is None):
            code = row.said.get("plot")
            if code and row.geometry:
                plots[row.number] = self._located(code, row)
            elif code and (plot := self._named(code, row)):
                plots[row.number] = plot
            elif not code and row.geometry and not has_codes:
                plots[row.number] = self._unnamed(row, repeats)
            elif not code and (row.geometry or not row.label):
                self.changes.problems.add(
                    row.number, "", "it has no plot code or sample label. Fill it in, or remove the row."
                )
        if self._kept_positions:
            self.changes.notes.append(
                f"{len(self._kept_positions)} plot(s) keep the more accurate position that they have."
            )
        return plots

    def describe(self, plot: Plot, row: Row) -> None:
        values: dict[str, Any] = {name: row.said[role] for role, name in PLOT_FIELDS.items() if role in row.said}
        for name in values.keys() & {"stratum", "group"}:
            # 'Suaeda' and 'suaeda' are one stratum.
            values[name] = self.spellings.setdefault((name, values[name].casefold()), values[name])
        self.changes.say(plot, row.number, values)

    def _located(self, code: str, row: Row) -> Plot:
        position = to_geos(row.geometry)
        plot = self.by_code.get(code)
        if plot is None:
            plot = next((p for p in self.by_folded_code[code.casefold()] if same(p.geometry, position)), None)
        if plot is None:
            plot = self._new(code, position)
        accuracy_m = row.said.get("accuracy_m")
        if plot.pk and same(plot.geometry, position, UNMOVED_DEGREES):
            position = plot.geometry
        elif plot.pk and self._is_better_placed(plot, accuracy_m):
            self._kept_positions.add(plot.code)
            return plot
        # ODK and Kobo write an accuracy of 0 for a point picked on a map.
        self.changes.say(plot, row.number, {"geometry": position, **({"accuracy_m": accuracy_m} if accuracy_m else {})})
        return plot

    def _is_better_placed(self, plot: Plot, accuracy_m: float | None) -> bool:
        """An instrument's own GPS must not replace a survey. The sheet that a plot came from may correct it."""
        if plot.accuracy_m is None or plot.from_file.get("sheet") == self.changes.sheet:
            return False
        return not accuracy_m or accuracy_m > plot.accuracy_m

    def _named(self, code: str, row: Row) -> Plot | None:
        fitting = [self.by_code[code]] if code in self.by_code else self.by_folded_code[code.casefold()]
        if len(fitting) == 1:
            return fitting[0]
        self.changes.problems.add(
            row.number, "", f"there is no plot '{code}', and the row has no position. Check the code, or add the plot."
        )
        return None

    def _unnamed(self, row: Row, repeats: Counter[tuple[object, ...]]) -> Plot:
        """Known again by position, not by row order. Rows that nothing tells apart are plots of their own."""
        place = ",".join(f"{edge:.7f}" for edge in row.geometry.bounds)  # type: ignore[union-attr]
        key = (place, row.date, row.layer, row.label, row.said.get("replicate"))
        if repeats[key] == len(self.numbered[place]):
            plot = self._new(next(self._numbers), to_geos(row.geometry))
            plot.from_file["numbered_at"] = place
            self.numbered[place].append(plot)
        plot = self.numbered[place][repeats[key]]
        repeats[key] += 1
        return self._located(plot.from_file.get("code", plot.code), row)

    def _new(self, code: str, position: Any) -> Plot:
        plot = Plot(campaign=self.campaign, code=code, geometry=position, from_file={"code": code})
        self.by_code[code] = plot
        self.by_folded_code[code.casefold()].append(plot)
        return plot
