"""XLSX, XLS and ODS.

Cells are read as they show, where that changes their meaning: 0.023 formatted as a percentage is "2.3%", 7
formatted as 000 is "007", and a merged cell fills all the rows that it spans.
"""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from campaigns.sheets import headers
from campaigns.sheets.formats import archives, opendocument
from campaigns.sheets.options import SheetOptions
from campaigns.sheets.table import Cell, Line, Table, as_shown, check_size
from retrieval.errors import InputError, listing

Worksheets = dict[str, Callable[[], Iterator[Line]]]
# (first row, last row, column), counted from 0.
Merge = tuple[int, int, int]

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_LAST_ROW = 1_048_576

warnings.filterwarnings("ignore", module="openpyxl")


def read(path: Path, options: SheetOptions) -> Table:
    content = path.read_bytes()
    try:
        if content.startswith(_XLS_SIGNATURE):
            return _choose(_xls(content), options)
        with archives.opened(path) as archive:
            is_ods = "content.xml" in archive.namelist()
            return _choose(opendocument.worksheets(archive) if is_ods else _xlsx(content, archive), options)
    except InputError:
        raise
    except Exception as error:  # The parsers answer damage with errors of every kind.
        raise InputError("The workbook is damaged or protected by a password. Save it again, or as CSV.") from error


def _choose(worksheets: Worksheets, options: SheetOptions) -> Table:
    expected = options.named_columns
    if options.worksheet:
        names = [name for name in worksheets if name.strip().casefold() == options.worksheet.strip().casefold()]
    else:
        scores = {name: headers.best_score(lines(), expected) for name, lines in worksheets.items()}
        names = [name for name, score in scores.items() if any(score)] or list(worksheets)[:1]
        if expected:
            names = [name for name in names if scores[name][0] == max(score[0] for score in scores.values())]
        names = [name for name in names if scores[name][1] > 1] or names
    if len(names) != 1:
        raise InputError(f"Say which worksheet to read, of: {listing(names or worksheets)}.", field="worksheet")
    table = headers.tabulate(worksheets[names[0]](), expected)
    if len(worksheets) > 1:
        table.notes.append(f"Only the worksheet '{names[0]}' is read.")
    return table


def _xlsx(content: bytes, archive: zipfile.ZipFile) -> Worksheets:
    import openpyxl

    def lines(sheet: Any) -> Iterator[Line]:
        spans = re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', archive.read(sheet._worksheet_path))
        column_of = openpyxl.utils.column_index_from_string
        merges = [(int(first) - 1, int(last) - 1, column_of(col.decode()) - 1) for col, first, last in spans]
        sheet.reset_dimensions()  # Some programs declare them wrongly, which would cut rows off.
        rows = ([_shown(c.value, c.number_format) if c.value is not None else None for c in row] for row in sheet.rows)
        return _filled(rows, merges)

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    return {sheet.title: partial(lines, sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _xls(content: bytes) -> Worksheets:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())

    def value(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return _shown(xlrd.xldate_as_datetime(cell.value, book.datemode), "")
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return _shown(bool(cell.value), "")
        style = book.format_map.get(book.xf_list[cell.xf_index].format_key)
        return _shown(cell.value, style.format_str if style else "")

    def lines(sheet: Any) -> Iterator[Line]:
        merges = [(first, end - 1, col) for first, end, col, _ in sheet.merged_cells]
        return _filled(([value(cell) for cell in row] for row in sheet.get_rows()), merges)

    return {sheet.name: partial(lines, sheet) for sheet in book.sheets() if not sheet.visibility}


def _shown(value: object, number_format: str | None) -> Cell:
    if isinstance(value, datetime.date):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if number_format and "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return f"{value * 100:.14e}%"
    if number_format and re.fullmatch("00+", number_format) and value == int(value):
        return str(int(value)).zfill(len(number_format))
    if fixed := re.fullmatch(r"(0+)\.(0+)(_.)?", (number_format or "").partition(";")[0].strip()):
        return as_shown(float(value), f"{value:0{len(fixed[1]) + 1 + len(fixed[2])}.{len(fixed[2])}f}")
    return float(value)


def _filled(rows: Iterable[list[Cell]], merges: Sequence[Merge]) -> Iterator[Line]:
    starting: dict[int, list[Merge]] = {}
    for merge in merges:
        starting.setdefault(merge[0], []).append(merge)
    spanning: dict[int, tuple[int, Cell]] = {}
    for index, cells in enumerate(rows):
        if index > _LAST_ROW:
            check_size(index, 1)
        spanning = {col: span for col, span in spanning.items() if span[0] >= index}
        if any(cell not in (None, "") for cell in cells):
            spanning |= {col: (last, cells[col]) for _, last, col in starting.get(index, ()) if col < len(cells)}
            for col, (_, cell) in spanning.items():
                cells += [None] * (col + 1 - len(cells))
                cells[col] = cell
            yield index + 1, cells
