"""Turns a flight's files and the admin's answers into a layout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from affine import Affine
from pydantic import BaseModel, ConfigDict, FiniteFloat

from retrieval import crs
from retrieval.errors import InputError, listing
from retrieval.raster.files import RasterFile
from retrieval.raster.layout import Band, BandKind, Channel, HeldBack, Layer, Layout, Piece
from retrieval.raster.naming import ALPHA, name_bands
from retrieval.sensors import Sensor

# How far, in pixels, two files' grids may be out of step and still count as one grid.
GRID_TOLERANCE_PX = 0.02


class Reading(BaseModel):
    """What an admin can say about a flight's files. Anything left out comes from the files."""

    model_config = ConfigDict(extra="forbid")

    bands: list[str] = []
    scale: FiniteFloat | None = None
    offset: FiniteFloat | None = None
    crs: str = ""
    categorical: list[str] = []


@dataclass(frozen=True)
class _Part:
    number: int
    file: RasterFile
    channels: list[Channel]
    alpha: int | None


def arrange(files: Sequence[RasterFile], sensor: Sensor, reading: Reading) -> Layout:
    if reading.scale == 0:
        raise InputError("scale cannot be 0: value = stored × scale + offset.", field="scale")
    names = name_bands(files, sensor, reading.bands)
    bands = _bands([name for own in names for name in own if name != ALPHA], sensor, reading)
    parts = [_part(number, file, names[number], bands, reading) for number, file in enumerate(files)]
    if sensor.kind != "covariates":
        return Layout(layers=[_layer(parts, list(bands.values()))])
    # Covariates have nothing to do with each other: each keeps its own grid and its own gaps.
    return Layout(layers=[_layer(_only(parts, band.name), [band]) for band in bands.values()])


def _bands(names: list[str], sensor: Sensor, reading: Reading) -> dict[str, Band]:
    if unknown := [name for name in reading.categorical if name not in names]:
        raise InputError(
            f"categorical names {listing(unknown)}, but the bands are {listing(dict.fromkeys(names))}.",
            field="categorical",
        )
    if not set(names) - {"SCL"}:
        raise InputError("The files have no band with values to measure.")
    if not sensor.bands:
        return {name: Band(name=name, kind="class" if name in reading.categorical else "number") for name in names}
    if set(reading.categorical) - {"SCL"}:
        raise InputError("Only covariates can be categorical.", field="categorical")
    bands: dict[str, Band] = {}
    for known in sensor.bands:
        if known.name in names:
            kind: BandKind = "scl" if known.name == "SCL" else "reflectance"
            taken = any(band.role == known.role for band in bands.values())
            bands[known.name] = Band(name=known.name, kind=kind, role="" if taken else known.role)
    return bands


def _part(number: int, file: RasterFile, names: list[str], bands: dict[str, Band], reading: Reading) -> _Part:
    channels, alpha = [], file.alpha
    for name, stored in zip(names, file.bands, strict=True):
        if name == ALPHA:
            alpha = stored.index
        elif bands[name].kind in ("class", "scl"):
            channels.append(Channel(index=stored.index, band=name))
        else:
            scale = reading.scale or stored.scale or 1
            offset = reading.offset if reading.offset is not None else stored.offset or 0
            channels.append(Channel(index=stored.index, band=name, scale=scale, offset=offset))
    return _Part(number, file, channels, alpha)


def _only(parts: list[_Part], band: str) -> list[_Part]:
    narrowed = [_Part(p.number, p.file, [c for c in p.channels if c.band == band], p.alpha) for p in parts]
    return [part for part in narrowed if part.channels]


def _layer(parts: list[_Part], bands: list[Band]) -> Layer:
    finest = min((part.file for part in parts), key=lambda file: abs(file.transform.determinant))
    pieces = [_piece(part, finest) for part in parts]
    _refuse_repeats(pieces, parts)
    col, row = min(piece.col for piece in pieces), min(piece.row for piece in pieces)
    for piece in pieces:
        piece.col -= col
        piece.row -= row
    layer = Layer(
        crs=finest.crs,
        geotransform=tuple(finest.transform @ Affine.translation(col, row))[:6],
        width=max(piece.col + piece.width for piece in pieces),
        height=max(piece.row + piece.height for piece in pieces),
        bands=bands,
        # Where files overlap, the finer one is read first and wins.
        pieces=sorted(pieces, key=lambda piece: piece.factor),
    )
    lon, lat = layer.to_crs(np.array([[layer.width / 2, layer.height / 2]]), crs.LONLAT)[0]
    if not (abs(lon) <= 360 and abs(lat) <= 90):
        raise InputError(f"{finest.name} is not on the Earth in {crs.label(finest.crs)}. Give the flight's true crs.")
    return layer


def _piece(part: _Part, finest: RasterFile) -> Piece:
    file = part.file
    relative = ~finest.transform @ file.transform
    factor, col, row = round(relative.a), round(relative.c), round(relative.f)
    corners = np.array([[0, 0], [file.width, 0], [0, file.height]])
    misfit = np.abs(np.array([relative @ tuple(corner) for corner in corners]) - (corners * factor + [col, row])).max()
    if file.crs != finest.crs or factor < 1 or misfit > GRID_TOLERANCE_PX:
        raise HeldBack(
            f"{file.name} and {finest.name} are not on one pixel grid. "
            "Export them on the same grid, or register them as separate flights."
        )
    return Piece(
        file=part.number,
        channels=part.channels,
        alpha=part.alpha,
        col=col,
        row=row,
        width=file.width * factor,
        height=file.height * factor,
        factor=factor,
    )


def _refuse_repeats(pieces: list[Piece], parts: list[_Part]) -> None:
    """Two files with one band over the very same ground are two flights or two bands, not tiles of a mosaic."""
    seen: dict[tuple[object, ...], str] = {}
    for piece, part in zip(pieces, parts, strict=True):
        for channel in piece.channels:
            key = (channel.band, piece.col, piece.row, piece.width, piece.height, piece.factor)
            if key in seen:
                raise HeldBack(
                    f"{seen[key]} and {part.file.name} both hold '{channel.band}' for the same ground. "
                    "Give each band its own name in bands, or register them as separate flights."
                )
            seen[key] = part.file.name
