"""Works out which band is which, from the user's list, the files' descriptions or the files' names."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from retrieval.errors import InputError, listing
from retrieval.raster.files import RasterFile
from retrieval.raster.layout import HeldBack
from retrieval.sensors import Sensor

ALPHA = "alpha"


def name_bands(files: Sequence[RasterFile], sensor: Sensor, given: Sequence[str]) -> list[list[str]]:
    """A name for each band of each file."""
    names = _as_given(files, sensor, given) if given else [_from_file(file, sensor) for file in files]
    for file, own in zip(files, names, strict=True):
        if len(set(own)) < len(own):
            raise InputError(f"{file.name} has two bands of one name ({listing(own)}). Give each its own in bands.")
    return names


def _as_given(files: Sequence[RasterFile], sensor: Sensor, given: Sequence[str]) -> list[list[str]]:
    names = [_known(name, sensor) for name in given]
    if any(file.alpha for file in files):
        names = [name for name in names if name != ALPHA]
    counts = [len(file.bands) for file in files]
    if len(names) == sum(counts):
        remaining = iter(names)
        return [[next(remaining) for _ in range(count)] for count in counts]
    if set(counts) == {len(names)}:
        return [names] * len(files)
    raise InputError(
        f"bands has {len(names)} names, but the files have {listing(counts)} bands. "
        f"Name every band in file order, and write '{ALPHA}' for a transparency band.",
        field="bands",
    )


def _known(name: str, sensor: Sensor) -> str:
    if name.strip().lower() == ALPHA:
        return ALPHA
    found = sensor.band_called(name) if sensor.bands else _plain(name)
    if not found:
        known = listing((band.name for band in sensor.bands), most=20)
        raise InputError(f"{sensor.name} has no band '{name}'. Its bands are {known}.", field="bands")
    return found


def _from_file(file: RasterFile, sensor: Sensor) -> list[str]:
    stem = PurePath(file.name).stem
    if not sensor.bands:
        unnamed = [stem] if len(file.bands) == 1 else [f"{stem}_{band.index}" for band in file.bands]
        return [_plain(band.description) or _plain(name) for band, name in zip(file.bands, unnamed, strict=True)]
    names = [sensor.band_called(band.description) for band in file.bands]
    if names == [None]:
        names = [_in_file_name(stem, sensor)]
    if None in names:
        raise HeldBack(
            f"{file.name} does not say which of its {len(names)} band(s) is which, and the order depends on the "
            f"software that made it. Give bands in file order, from: {listing((b.name for b in sensor.bands), 20)}."
        )
    return [name for name in names if name]


def _in_file_name(stem: str, sensor: Sensor) -> str | None:
    """Whole words only, since 'Red' is also the start of 'RedEdge'."""
    words = re.split(r"[^a-z0-9]+", re.sub(r"red[^a-z0-9]edge", "rededge", stem.lower()))
    found = {sensor.band_called(word) for word in words} - {None}
    return found.pop() if len(found) == 1 else None


def _plain(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")[:60]
