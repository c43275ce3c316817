"""Finds Sentinel scenes in a STAC catalogue, and fetches only the window that a campaign needs."""

import datetime
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

import rasterio
from rasterio.warp import transform_bounds
from rasterio.windows import Window, from_bounds

from retrieval.crs import LONLAT
from retrieval.errors import InputError
from retrieval.raster.products import OFFSET_BASELINE
from retrieval.sensors import SENSORS

MAX_SCENES = 300
TIMEOUT_S = 30
# Room for the speckle filter, and for a cell that straddles the edge.
MARGIN_PX = 6
Bounds = tuple[float, float, float, float]
# Catalogues name assets by band or by colour.
_COMMON_NAMES = {"rededge3": "B07", "nir08": "B8A"}
_COARSE_BANDS = ("B01", "B09")


@dataclass(frozen=True)
class Scene:
    id: str
    collection: str
    sensor: str
    taken_at: datetime.datetime
    cloud_percent: float | None
    item: Any


class Catalogue:
    def __init__(self, url: str, collections: Sequence[str]) -> None:
        self.url, self.collections = url, list(collections)

    def search(self, bounds: Bounds, start: datetime.date, end: datetime.date) -> list[Scene]:
        return sorted(self._scenes(bbox=bounds, datetime=f"{start}/{end}"), key=lambda scene: scene.taken_at)

    def scene(self, scene_id: str) -> Scene:
        if found := [scene for scene in self._scenes(ids=[scene_id]) if scene.id == scene_id]:
            return found[0]
        raise InputError(f"The catalogue has no scene '{scene_id}'.")

    def _scenes(self, **query: Any) -> list[Scene]:
        from pystac_client import Client
        from pystac_client.stac_api_io import StacApiIO

        try:
            connection = StacApiIO(timeout=TIMEOUT_S, max_retries=2)
            client = Client.open(self.url, stac_io=connection, timeout=TIMEOUT_S)
            search = client.search(collections=self.collections, max_items=MAX_SCENES, limit=100, **query)
            return [_scene(item) for item in search.items()]
        except Exception as error:  # a remote server can fail, or answer, in any way
            raise InputError(f"The catalogue did not answer properly. Try again later. ({str(error)[:200]})") from error


def _scene(item: Any) -> Scene:
    is_radar = "sar:polarizations" in item.properties or "vv" in map(str.lower, item.assets)
    taken_at = item.datetime or item.common_metadata.start_datetime
    sensor = "sentinel-1" if is_radar else "sentinel-2"
    return Scene(item.id, item.collection_id, sensor, taken_at, item.properties.get("eo:cloud_cover"), item)


def fetch(scene: Scene, bounds: Bounds, folder: Path) -> Iterator[Path]:
    """Write each band's window as a GeoTIFF that says its own name and scale."""
    assets: dict[str, Any] = {}
    for key, asset in scene.item.assets.items():
        band = _COMMON_NAMES.get(key) or SENSORS[scene.sensor].band_called(key)
        if band and band not in _COARSE_BANDS:
            assets.setdefault(band, asset)
    if not assets:
        raise InputError(f"{scene.id} has none of the bands of {SENSORS[scene.sensor].name}.")
    for band, asset in assets.items():
        with _opened(asset, f"{band} of {scene.id}") as source:
            if not source.crs:
                raise InputError(
                    f"{scene.id} is not terrain-corrected. The catalogue needs a collection that is (RTC)."
                )
            window = _window(source, bounds, scene.id)
            grid = {"crs": source.crs, "transform": source.window_transform(window), "nodata": source.nodata}
            path, values = folder / f"{band}.tif", source.read([1], window=window)
        with rasterio.open(
            path, "w", "GTiff", window.width, window.height, 1, dtype=values.dtype, compress="deflate", **grid
        ) as copy:
            copy.write(values)
            copy.descriptions = [band]
            if scene.sensor == "sentinel-2" and band != "SCL":
                copy.scales, copy.offsets = ([own] for own in _calibration(scene, asset))
        yield path


@contextmanager
def _opened(asset: Any, name: str) -> Iterator[rasterio.DatasetReader]:
    address = asset.get_absolute_href() or ""
    if urlparse(address).scheme not in ("http", "https"):
        raise InputError(f"{name} is not at a web address, so it is not fetched.")
    driver = "JP2OpenJPEG" if urlparse(address).path.endswith(".jp2") else "GTiff"
    try:
        options = {
            "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
            "GDAL_PAM_ENABLED": "NO",
            "GDAL_HTTP_TIMEOUT": 4 * TIMEOUT_S,
        }
        with rasterio.Env(**options), rasterio.open(f"/vsicurl/{address}", driver=driver) as source:
            yield source
    except rasterio.RasterioIOError:
        raise InputError(f"{name} could not be read from the catalogue. Try again later.") from None


def _window(source: rasterio.DatasetReader, bounds: Bounds, scene_id: str) -> Window:
    wanted = from_bounds(*transform_bounds(LONLAT, source.crs, *bounds), source.transform)
    left, top = max(0, math.floor(wanted.col_off) - MARGIN_PX), max(0, math.floor(wanted.row_off) - MARGIN_PX)
    right = min(source.width, math.ceil(wanted.col_off + wanted.width) + MARGIN_PX)
    bottom = min(source.height, math.ceil(wanted.row_off + wanted.height) + MARGIN_PX)
    if right <= left or bottom <= top:
        raise InputError(f"{scene_id} does not cover the campaign.")
    return Window(left, top, right - left, bottom - top)


def _calibration(scene: Scene, asset: Any) -> tuple[float, float]:
    properties = scene.item.properties
    declared = (asset.extra_fields.get("raster:bands") or [{}])[0]
    offset = declared.get("offset", asset.extra_fields.get("raster:offset"))
    if properties.get("earthsearch:boa_offset_applied"):  # such items go on declaring it
        offset = 0
    elif offset is None and "s2:processing_baseline" in properties:
        offset = -0.1 if float(properties["s2:processing_baseline"]) >= OFFSET_BASELINE else 0
    elif offset is None:
        raise InputError(f"{scene.id} gives neither its offset nor its processing baseline.")
    return declared.get("scale", 0.0001), offset
