"""What column headings mean, and which line of a sheet holds them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice

from campaigns import units
from campaigns.sheets.table import MAX_ROWS, Cell, Line, Problems, Table, check_size, text
from campaigns.variables import BUILT_IN
from retrieval.errors import InputError

LINES_SEARCHED = 60

LONGITUDES = ["longitude", "lon", "long", "lng", "londd", "gpslong", "meangpslong", "decimallongitude", "经度"]
LATITUDES = ["latitude", "lat", "latdd", "gpslat", "meangpslat", "decimallatitude", "纬度"]
# For each role, the headings that suggest it, best first, as `squeeze` leaves them.
HEADINGS = {
    role: names.split()
    for role, names in {
        "x": " ".join(LONGITUDES) + " x easting east utmx utme xcoord pointx",
        "y": " ".join(LATITUDES) + " y northing north utmy utmn ycoord pointy",
        "sample": "sample label sampleid samplelabel samplecode samplename sampleno 样品编号",
        "plot": "plot plotid plotcode plotname plotno plotnumber quadrat quadratid coreid core laifile obsid "
        "样地 样方 样点 样地编号 样点编号 pointid pointname point station name code id site siteid metainstanceid",
        "date": "date sampledate samplingdate visitdate surveydate collectiondate datetime 日期 采样日期 "
        "collectionstart averagingstart start today timestamp",
        "replicate": "replicate rep azimuth 重复",
        "depth_top_cm": "depthtopcm depthtop top topcm topdepth depthmin mindepth depthfrom upperdepth",
        "depth_bottom_cm": "depthbottomcm depthbottom bottom bottomcm bottomdepth depthmax maxdepth depthto lowerdepth",
        "depth": "depth depthcm depthrange depthinterval layer 深度 土层",
        "stratum": "stratum strata vegetation vegetationtype vegetationclass vegtype habitat 植被类型",
        "group": "group cluster clusterid",
        "geometry": "geometry wkt",
        "shape": "shape plotshape",
        "size_m": "sizem plotsizem",
        "accuracy_m": "accuracym accuracy positionaccuracy lateralrms horizontalaccuracy",
        "plot_notes": "plotnotes",
        "conditions": "conditions weather",
        "tide": "tide",
        "standing_water_cm": "standingwatercm standingwater",
        "subsamples": "subsamples",
        "notes": "notes note samplenotes comments comment remarks 备注",
    }.items()
}
_BRACKETED = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*(?:\([^()]*\))?)[)\]]\s*")


def squeeze(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def split_unit(heading: str) -> tuple[str, str]:
    """'SOC (g/kg)', 'SOC [g/kg]', 'SOC g/kg' and 'SOC%' as a name and a unit."""
    heading = heading.replace("（", "(").replace("）", ")")
    if match := _BRACKETED.fullmatch(heading):
        return match[1], match[2].strip()
    for match in re.finditer(r"[\s,_]+|(?=%)", heading):
        unit = heading[match.end() :]
        if re.search(r"[/%]|-\d", unit) and units.is_unit(unit):
            return heading[: match.start()], unit
    return heading, ""


def forms(heading: str) -> set[str]:
    return {squeeze(heading), squeeze(split_unit(heading)[0])} - {""}


_KNOWN = {name for names in HEADINGS.values() for name in names} | {
    name for variable in BUILT_IN.values() for name in (squeeze(variable.key), *variable.headers)
}


def score(cells: Sequence[Cell], expected: Sequence[str]) -> tuple[int, int, int]:
    """How much a line looks like the header: the expected names in it, the familiar ones, and its words."""
    words = [cell for cell in cells if isinstance(cell, str) and len(cell) < 300 and re.search(r"[^\W\d]", cell)]
    found = {form for word in words for form in forms(word)}
    return sum(squeeze(name) in found for name in expected), len(found & _KNOWN), len(words)


def best_score(lines: Iterable[Line], expected: Sequence[str]) -> tuple[int, int, int]:
    return max((score(cells, expected) for _, cells in islice(lines, LINES_SEARCHED)), default=(0, 0, 0))


def tabulate(lines: Iterable[Line], expected: Sequence[str]) -> Table:
    """Find the header under any title, and keep the lines below it that hold something."""
    filled: list[Line] = []
    widest = 0
    for number, cells in lines:
        while cells and not text(cells[-1]):
            cells.pop()
        if cells:
            filled.append((number, cells))
            widest = max(widest, len(cells))
            check_size(min(len(filled), max(MAX_ROWS, len(filled) - LINES_SEARCHED)), widest)
    if not filled:
        raise InputError("The sheet is empty.")
    scores = [score(cells, expected) for _, cells in filled[:LINES_SEARCHED]]
    start = scores.index(max(scores))
    header, body = [" ".join(text(cell).split()) for cell in filled[start][1]], filled[start + 1 :]
    # Pasting two exports together repeats the header.
    body = [line for line in body if line[1] != filled[start][1]]
    if body and _is_line_of_units(body[0][1]):
        for position, cell in enumerate(body.pop(0)[1][: len(header)]):
            header[position] += f" ({text(cell).strip('()[]')})" if text(cell).strip("-") else ""
    check_size(len(body), len(header))
    problems = Problems()
    for number, cells in body:
        if len(cells) > len(header):
            problems.add(
                number,
                "",
                f"it has {len(cells)} cells, but the header (row {filled[start][0]}) has {len(header)}. "
                "Give every column a heading, and put quotes around numbers with a decimal comma.",
            )
        cells += [None] * (len(header) - len(cells))
    problems.raise_any()
    return Table(header, body)


def _is_line_of_units(cells: list[Cell]) -> bool:
    words = [text(cell).strip("()[]") for cell in cells]
    measures = [word for word in words if re.search(r"[/%]|^cm$|[a-z]-\d", word) and units.is_unit(word)]
    return bool(measures) and not any(re.match(r"[-+<]?[.,]?\d", word) for word in words)
