"""What the vector formats share: features with attributes become a table."""

import datetime
from collections.abc import Mapping, Sequence

import shapely

from campaigns.sheets.table import Cell, Table, check_size

Feature = tuple[shapely.Geometry | None, Mapping[str, object]]


def table_of(features: Sequence[Feature], crs: str) -> Table:
    header = list(dict.fromkeys(name for _, attributes in features for name in attributes))
    check_size(len(features), len(header))
    rows = [(number, [_cell(own.get(name)) for name in header]) for number, (_, own) in enumerate(features, start=1)]
    geometries = [None if geometry is None or geometry.is_empty else geometry for geometry, _ in features]
    return Table(header, rows, geometries if any(geometries) else None, crs)


def _cell(value: object) -> Cell:
    if value is None or value != value:
        return None
    return value if isinstance(value, float | datetime.date) else str(value)
