"""From what was measured under a place to its features. Plots, map cells and tiles all come through here."""

from collections.abc import Collection, Mapping

import numpy as np

from retrieval.raster.layout import Layout
from retrieval.spectral.indices import INDICES, Index


def offered(layout: Layout) -> list[str]:
    """A flight's features. An index whose bands are absent is not offered."""
    return [*(band.name for band in layout.bands), *_indices(layout)]


def derive(
    layout: Layout, measured: Mapping[str, np.ndarray], wanted: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    by_role = {role: measured[band] for role, band in layout.roles.items()}
    indices = _indices(layout)
    return {
        name: indices[name].formula(by_role) if name in indices else measured[name]
        for name in offered(layout)
        if wanted is None or name in wanted
    }


def _indices(layout: Layout) -> dict[str, Index]:
    roles = set(layout.roles)
    return {name: index for name, index in INDICES.items() if index.formula.names <= roles}
