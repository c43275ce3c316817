"""Longitudes and latitudes in degrees, minutes and seconds, or with a hemisphere."""

import re

from campaigns.sheets.table import Cell, text
from retrieval.errors import InputError

_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([NSEW])?\s*([-+−])?\s*{_PART}(?:\s*[°º˚度:]\s*|\s+|d\s*|(?=[NSEW]?$))"
    rf"(?:{_PART}(?:\s*['′’´分:]\s*|\s+|(?=[NSEW]?$))(?:{_PART}\s*(?:[\"″”秒]|''|′′|’’)?)?)?\s*([NSEW])?",
    re.ASCII,
)
_MARKED = re.compile(r"[°º˚度:'′NSWnsw]|[Ee]\s*$|^[Ee]|^-?\d{1,3} \d{1,2}[ .,]")


def is_angle(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_MARKED.search(text(cell))) and bool(_match(cell))


def parse_angle(cell: Cell, axis: str) -> float:
    """`axis` is "x" for a longitude and "y" for a latitude."""
    match = _match(cell)
    assert match, "call is_angle first"
    before, sign, *written, after = match.groups()
    parts = [float(part.replace(",", ".")) for part in written if part]
    hemisphere = before or after
    if (before and after) or (sign and hemisphere) or any(p >= 60 for p in parts[1:]) or any(p % 1 for p in parts[:-1]):
        raise InputError(f"'{text(cell)}' is not an angle. Write it like 47°40'03.2\"N, or in decimal degrees.")
    if hemisphere and (hemisphere in "EW") != (axis == "x"):
        raise InputError(f"'{text(cell)}' is a {'latitude' if axis == 'x' else 'longitude'}: x and y look swapped.")
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return -degrees if sign in ("-", "−") or hemisphere in ("S", "W") else degrees


def _match(cell: Cell) -> re.Match[str] | None:
    return _ANGLE.fullmatch(re.sub("[nsew]", lambda letter: letter[0].upper(), text(cell)))
