"""Writes a sheet in each format."""

import datetime
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from campaigns.exports.sheets import Sheet
from campaigns.spreadsheet import write_csv
from retrieval.crs import LONLAT
from retrieval.errors import InputError

XLSX_CELL_LENGTH = 32_767
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Format:
    name: str
    content_type: str
    write: Callable[[Sheet, Path], None]


def _lines(sheet: Sheet) -> Iterator[list[Any]]:
    """For formats with no geometry of their own: a point is two columns, and a polygon is WKT."""
    if sheet.geometries is None:
        yield list(sheet.header)
        yield from ([row.get(name) for name in sheet.header] for row in sheet.rows)
        return
    shapes = np.array(sheet.geometries, object)
    has_polygons = bool(shapely.get_dimensions(shapes).any())
    yield [sheet.header[0], "lon", "lat", *["geometry"] * has_polygons, *sheet.header[1:]]
    for row, shape, (lon, lat) in zip(
        sheet.rows, shapes, shapely.get_coordinates(shapely.centroid(shapes)).tolist(), strict=True
    ):
        outline = [shapely.to_wkt(shape, -1) if shape.area else None] if has_polygons else []
        yield [row[sheet.header[0]], lon, lat, *outline, *(row.get(name) for name in sheet.header[1:])]


def _csv(sheet: Sheet, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        write_csv(file, _lines(sheet), digits=None)


def _xlsx(sheet: Sheet, path: Path) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        if len(value) > XLSX_CELL_LENGTH:
            raise InputError("A plot's outline is too long for a spreadsheet's cell. Export GeoPackage or GeoJSON.")
        # Typed and formatted as text, so that =1+1 is no formula and 007 keeps its zeros when it is edited.
        text = WriteOnlyCell(page, _NOT_IN_XML.sub(" ", value))
        text.data_type, text.number_format = "s", "@"
        return text

    book = openpyxl.Workbook(write_only=True)
    page = book.create_sheet("Samples")
    page.freeze_panes = "B2"
    for number, line in enumerate(_lines(sheet)):
        for column, heading in enumerate(line if number == 0 else (), start=1):
            page.column_dimensions[openpyxl.utils.get_column_letter(column)].width = max(13, len(heading) + 3)
        page.append([cell(value) for value in line])
    book.save(path)


def _geojson(sheet: Sheet, path: Path) -> None:
    shapes = shapely.orient_polygons(np.array(sheet.geometries, object))
    features = [
        {
            "type": "Feature",
            "geometry": shape.__geo_interface__,
            "properties": {name: row.get(name) for name in sheet.header},
        }
        for row, shape in zip(sheet.rows, shapes, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}, default=datetime.date.isoformat))


def _geopackage(sheet: Sheet, path: Path) -> None:
    import pyogrio

    shapes = np.array(sheet.geometries, object)
    kinds = {shape.geom_type for shape in shapes}
    pyogrio.raw.write(
        str(path),
        shapely.to_wkb(shapes),
        [_typed([row.get(name) for row in sheet.rows]) for name in sheet.header],
        sheet.header,
        layer="samples",
        driver="GPKG",
        crs=LONLAT,
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
        layer_options={"FID": "row.id", "GEOMETRY_NAME": "row.geometry"},  # names that no variable can have
    )


def _typed(cells: list[Any]) -> np.ndarray:
    """A column that holds a result such as <0.05 has to be text."""
    filled = [cell for cell in cells if cell is not None]
    if filled and all(isinstance(cell, datetime.date) for cell in filled):
        return np.array(cells, "datetime64[D]")
    if filled and all(isinstance(cell, int | float) for cell in filled):
        return np.array(cells, float)
    return np.array([None if cell is None else str(cell) for cell in cells], object)


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", _csv),
    "xlsx": Format("Excel", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _xlsx),
    "geojson": Format("GeoJSON", "application/geo+json", _geojson),
    "gpkg": Format("GeoPackage", "application/geopackage+sqlite3", _geopackage),
}
