"""A map as a figure for print."""

import io
import textwrap
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import rasterio
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from retrieval.places import Grid

DPI = 300
MAX_PX = 2000
HATCH = "////"


def _read(path: Path, most_px: int) -> np.ndarray:
    with rasterio.open(path) as raster:
        step = -(-max(raster.shape) // most_px)
        return raster.read(1, out_shape=tuple(-(-side // step) for side in raster.shape))


def draw(
    layers: Mapping[str, Path],
    grid: Grid,
    legend: tuple[float, float],
    ramp: str,
    texts: tuple[str, str, str],
    kind: str,
) -> bytes:
    """`texts` are the title, the legend's label and the caption. `kind` is png or pdf."""
    title, label, caption = texts
    west, south, east, north = grid.bounds
    figure = Figure((7, float(np.clip(5.6 * grid.height / grid.width, 2, 8)) + 1.4), layout="constrained")
    axes, extent = figure.subplots(), (west, east, south, north)
    colours = next(colormaps[name] for name in colormaps if name.lower() == ramp)
    image = axes.imshow(
        _read(layers["prediction"], MAX_PX),
        colours,
        vmin=legend[0],
        vmax=legend[1],
        extent=extent,
        interpolation="nearest",
    )
    figure.colorbar(image, extend="both", shrink=0.8).set_label(label, parse_math=False)
    if "applicability" in layers and (beyond := _read(layers["applicability"], 400) > 1).any():
        doubled = beyond.repeat(2, 0).repeat(2, 1)
        axes.contourf(doubled, [0.5, 1.5], colors="none", hatches=[HATCH], extent=extent, origin="upper")
        axes.legend(handles=[Patch(fill=False, hatch=HATCH, label="Extrapolated")], loc="lower right", fontsize=8)
    power = 10 ** np.floor(np.log10((east - west) / 4))
    bar_m = max(step * power for step in (1, 2, 5) if step * power <= (east - west) / 3.99)
    length = f"{bar_m / 1000:g} km" if bar_m >= 1000 else f"{bar_m:g} m"
    axes.add_artist(AnchoredSizeBar(axes.transData, bar_m, length, "lower left", 0.4, 0.5, size_vertical=bar_m / 40))
    axes.annotate(
        "N", (0.95, 0.98), (0, -32), "axes fraction", "offset points", {"arrowstyle": "-|>", "color": "black"},
        ha="center", bbox={"boxstyle": "circle", "color": "white"},
    )  # fmt: skip
    axes.ticklabel_format(style="plain", useOffset=False)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=7)
    axes.set_title(textwrap.fill(title, 60), parse_math=False)
    figure.supxlabel(textwrap.fill(caption, 115), fontsize=7, parse_math=False)
    figure.savefig(file := io.BytesIO(), format=kind, dpi=DPI)
    return file.getvalue()
