"""CSV, TSV and instrument files."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import charset_normalizer

from campaigns.sheets import headers
from campaigns.sheets.formats import licor
from campaigns.sheets.options import SheetOptions
from campaigns.sheets.table import Line, Table
from campaigns.spreadsheet import unescape
from retrieval.errors import InputError

DELIMITERS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252", "gb18030"]


def decode(data: bytes, encoding: str) -> str:
    match = charset_normalizer.from_bytes(data, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError(
            "This is not text in a known encoding, nor a supported format. Save it as CSV UTF-8, or give its encoding.",
            field="encoding",
        )
    return str(match).removeprefix("\ufeff")


def read(path: Path, options: SheetOptions) -> Table:
    content = decode(path.read_bytes(), options.encoding)
    if licor.is_record_file(content):
        return licor.read(content)
    expected = options.named_columns
    delimiter = max(DELIMITERS, key=lambda mark: headers.best_score(_head(content, mark), expected))
    table = headers.tabulate(_lines(content, delimiter), expected)
    table.delimiter = delimiter
    return table


def _head(content: str, delimiter: str) -> Iterator[Line]:
    for line in islice(io.StringIO(content[:1_000_000], newline=None), headers.LINES_SEARCHED):
        yield 0, list(next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), []))


def _lines(content: str, delimiter: str) -> Iterator[Line]:
    lines = io.StringIO(content, newline="").readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    closed, number, start = _closed_quotes(delimiter), 0, 0
    try:
        for cells in reader:
            written, start = "".join(lines[start : reader.line_num]), reader.line_num
            if '"' in written and not closed.fullmatch(written):
                raise csv.Error("it would swallow the cells after it")
            number += 1
            yield number, [unescape(cell) for cell in cells]
    except csv.Error as error:
        raise InputError(f"row {number + 1}: a quotation mark is not closed ({error}). Close or remove it.") from None


def _closed_quotes(delimiter: str) -> re.Pattern[str]:
    """A row whose quoted cells all end. The csv module refuses either too much, when strict, or nothing."""
    bare = rf'[^{delimiter}"\r\n]*+'
    quoted = r' *"(?:[^"]|"")*+" *'
    quoted_start = rf' *"(?:[^"\r\n]|"")*+"{bare}(?:"{bare}"{bare})*+'
    unquoted = rf'(?! *")[^{delimiter}\r\n]*+'
    cell = rf"(?>(?:{quoted}|{quoted_start}|{unquoted})(?![^{delimiter}\r\n]))"
    return re.compile(rf"{cell}(?:[{delimiter}]{cell})*+[\r\n]*")
