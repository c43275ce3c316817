"""A map's statistics, gathered block by block."""

from typing import Any

import numpy as np

from retrieval.places import Grid

SAMPLE_CELLS = 4_000_000


class Summary:
    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.cells, self._sum, self._lowest, self._highest = 0, 0.0, np.inf, -np.inf
        self._step = int(np.sqrt(grid.width * grid.height / SAMPLE_CELLS)) + 1
        self._sample: list[np.ndarray] = []

    def add(self, col: int, row: int, values: np.ndarray) -> None:
        known = values[np.isfinite(values)]
        if len(known):
            self.cells += len(known)
            self._sum += known.sum(dtype=float)
            self._lowest, self._highest = min(self._lowest, known.min()), max(self._highest, known.max())
            self._sample.append(values[-row % self._step :: self._step, -col % self._step :: self._step].flatten())

    def result(self) -> dict[str, Any]:
        """The legend spans the 2nd to the 98th percentile of a regular sample of the cells."""
        sample = np.concatenate(self._sample)
        sample = sample[np.isfinite(sample)]
        return {
            "cells": self.cells,
            "area_m2": self.cells * self.grid.cell_m**2,
            "mean": float(self._sum / self.cells),
            "min": float(self._lowest),
            "max": float(self._highest),
            "legend": np.percentile(sample if len(sample) else [self._lowest, self._highest], [2, 98]).tolist(),
        }
