"""Opens rasters as what they claim to be and nothing else.

Left to choose, GDAL would follow a VRT under a .tif name, or a sidecar file, to any other file or address.
"""

import mmap
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.io import DatasetReader
from rasterio.windows import Window

from retrieval.raster.layout import Cube, Source

warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)

MAX_OPEN_FILES = 32
# GDAL's own default is a twentieth of the machine's memory.
CACHE_BYTES = 256 * 2**20
rasterio.env.set_gdal_config("GDAL_CACHEMAX", CACHE_BYTES)


def open_with_gdal(address: str, driver: str, is_placed: bool = True) -> DatasetReader:
    """Looking up a file's CRS takes most of the time, and reading pixels does not need it."""
    with rasterio.Env(GDAL_PAM_ENABLED="NO", GDAL_DISABLE_READDIR_ON_OPEN="EMPTY_DIR"):
        return rasterio.open(address, driver=driver, GEOREF_SOURCES="INTERNAL" if is_placed else "NONE")


class GdalRaster:
    def __init__(self, path: Path, source: Source) -> None:
        whole = str(path.absolute())
        self.dataset = open_with_gdal(f"/vsizip/{{{whole}}}/{source.member}" if source.member else whole, source.driver)
        self._has_mask = MaskFlags.per_dataset in self.dataset.mask_flag_enums[0]

    def read(self, indexes: Sequence[int], window: Window) -> np.ndarray:
        return self.dataset.read(indexes, window=window)

    def mask(self, window: Window) -> np.ndarray | None:
        return self.dataset.read_masks(1, window=window) > 0 if self._has_mask else None

    def close(self) -> None:
        self.dataset.close()


class CubeRaster:
    """An ENVI cube, read by mapping it: only the pages under a window are touched, whatever the interleave."""

    def __init__(self, path: Path, cube: Cube) -> None:
        self._file, self._cube = path.open("rb"), cube

    def read(self, indexes: Sequence[int], window: Window) -> np.ndarray:
        cube = self._cube
        order = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}[cube.interleave]
        # Mapped afresh each time, so that a pass over the cube does not count as its whole size in memory.
        mapped = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        stored = np.ndarray([cube.shape[axis] for axis in order], cube.dtype, mapped, cube.header_bytes)
        values = stored.transpose(np.argsort(order))[:, *window.toslices()][np.array(indexes) - 1]
        return np.ascontiguousarray(values, values.dtype.newbyteorder("="))

    def mask(self, window: Window) -> np.ndarray | None:
        return None

    def close(self) -> None:
        self._file.close()


def open_source(path: Path, source: Source) -> GdalRaster | CubeRaster:
    return CubeRaster(path, source.cube) if source.cube else GdalRaster(path, source)


class OpenFiles:
    """A flight's files, opened as they are needed. Layers that share them share what GDAL has decoded."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._open: dict[tuple[object, ...], GdalRaster | CubeRaster] = {}

    def __getitem__(self, source: Source) -> GdalRaster | CubeRaster:
        if (key := (source.file, source.member)) not in self._open:
            if len(self._open) >= MAX_OPEN_FILES:
                self._open.pop(next(iter(self._open))).close()
            self._open[key] = open_source(self._paths[source.file], source)
        return self._open[key]

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
