"""The cells of an ODS workbook."""

import datetime
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from xml.etree.ElementTree import Element

from defusedxml.ElementTree import iterparse

from campaigns.sheets.table import Cell, Line, as_shown, check_size

_OFFICE, _TABLE, _TEXT = (f"{{urn:oasis:names:tc:opendocument:xmlns:{n}:1.0}}" for n in ("office", "table", "text"))


def worksheets(archive: zipfile.ZipFile) -> dict[str, Callable[[], Iterator[Line]]]:
    sheets: dict[str, list[Line]] = {}
    lines: list[Line] = []
    spanning: dict[int, Cell] = {}
    number = 1
    for _, element in iterparse(archive.open("content.xml")):
        if element.tag == _TABLE + "table-row":
            cells, repeats = _cells(element, spanning), int(element.get(_TABLE + "number-rows-repeated", 1))
            if cells:
                check_size(len(lines) + repeats - 100, len(cells))
                lines += [(number + offset, list(cells)) for offset in range(repeats)]
            number += repeats
            element.clear()
        elif element.tag == _TABLE + "table":
            sheets[element.get(_TABLE + "name", "")] = lines
            lines, number = [], 1
    return {name: partial(iter, own) for name, own in sheets.items()}


def _cells(row: Element, spanning: dict[int, Cell]) -> list[Cell]:
    """Empty cells and rows are stored once with a count, often out to the edge of the sheet."""
    cells: list[Cell] = []
    col = 0
    for element in row:
        repeats = int(element.get(_TABLE + "number-columns-repeated", 1))
        if element.tag == _TABLE + "covered-table-cell":
            filled = [(at, value) for at, value in sorted(spanning.items()) if col <= at < col + repeats]
        else:
            value = _value(element)
            check_size(1, col + repeats if value else 0)
            filled = [(at, value) for at in range(col, col + repeats)] if value not in (None, "") else []
            for at in [at for at in spanning if col <= at < col + repeats]:
                del spanning[at]
            if int(element.get(_TABLE + "number-rows-spanned", 1)) > 1:
                spanning[col] = value
        for at, value in filled:
            check_size(1, at)
            cells += [*[None] * (at - len(cells)), value]
        col += repeats
    return cells


def _value(cell: Element) -> Cell:
    for space in cell.iter(_TEXT + "s"):
        space.text = " "
    shown = "\n".join("".join(paragraph.itertext()) for paragraph in cell.findall(_TEXT + "p"))
    match cell.get(_OFFICE + "value-type"):
        case "percentage":
            return f"{float(cell.attrib[_OFFICE + 'value']) * 100:.14e}%"
        case "float" | "currency":
            number = float(cell.attrib[_OFFICE + "value"])
            is_zero_padded = shown.isdigit() and shown.startswith("0") and int(shown) == number
            return shown if is_zero_padded else as_shown(number, shown)
        case "date":
            return datetime.datetime.fromisoformat(cell.attrib[_OFFICE + "date-value"])
    return shown
