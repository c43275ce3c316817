"""CSV, TSV and instrument files."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import chardet

from campaigns.sheets import headers
from campaigns.sheets.formats import licor
from campaigns.sheets.options import SheetOptions
from campaigns.sheets.table import MAX_BYTES, Line, Table
from campaigns.spreadsheet import unescape
from retrieval.errors import InputError

DELIMITERS = ",;\t|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_NOT_TEXT = "This is not text in a known encoding, nor a supported format. Save it as CSV UTF-8, or give its encoding."


def decode(data: bytes, encoding: str) -> tuple[str, list[str]]:
    """The text, and a note for the preview where its encoding is a guess."""
    taken = encoding or chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=ENCODINGS)["encoding"]
    try:
        content = data.decode(taken or "").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        raise InputError(_NOT_TEXT, field="encoding") from None
    if "\0" in content:
        raise InputError(_NOT_TEXT, field="encoding")
    is_sure = encoding or content.isascii() or str(taken).lower().startswith("utf")
    return content, [] if is_sure else [f"The text is read as {taken}. If letters look wrong, give its encoding."]


def read(path: Path, options: SheetOptions) -> Table:
    content, notes = decode(path.read_bytes(), options.encoding)
    table = licor.read(content) if licor.is_record_file(content) else _delimited(content, options)
    table.notes += notes
    return table


def _delimited(content: str, options: SheetOptions) -> Table:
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
