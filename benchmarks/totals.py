"""How often the 90% interval of a site's mean holds the truth, over simulated landscapes.

The target is two known fields, an unknown one of random strength and range, and noise. Ridge regression stands in
for a recipe, to make many landscapes affordable; the folds and the interval are those of a real run.
"""

import numpy as np
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from retrieval.learning.folds import knndm
from retrieval.mapping.totals import Errors
from tests.landscapes import clustered_plots, smooth_field

LANDSCAPES, PLOTS = 400, 100
CELLS = (np.indices((25, 25)).reshape(2, -1).T + 0.5) * 40


def is_covered(seed, is_clustered):
    rng = np.random.default_rng(seed)
    known, unknown = [smooth_field(rng, 150, 60) for _ in range(2)], smooth_field(rng, rng.uniform(30, 250), 60)
    xy, strength = (
        clustered_plots(rng, PLOTS) if is_clustered else rng.uniform(0, 1000, (PLOTS, 2)),
        rng.uniform(0.2, 1),
    )
    at_plots, at_cells = (np.column_stack([field(own) for field in known]) for own in (xy, CELLS))
    observed = at_plots.sum(axis=1) + strength * unknown(xy) + rng.normal(0, 0.4, PLOTS)
    truth = np.mean(at_cells.sum(axis=1) + strength * unknown(CELLS))
    groups, errors = np.arange(PLOTS), np.empty(PLOTS)
    folds = knndm(xy, groups, CELLS, rng).repeats[0]
    for held_out in (folds == fold for fold in set(folds)):
        errors[held_out] = observed[held_out] - Ridge().fit(at_plots[~held_out], observed[~held_out]).predict(
            at_plots[held_out]
        )
    mean = Ridge().fit(at_plots, observed).predict(at_cells).mean()
    return abs(mean - truth) <= Errors(xy, 0 * groups, groups, errors).half_width(CELLS, 1e6, 1)


if __name__ == "__main__":
    with threadpool_limits(1):
        for design in ("random", "clustered"):
            share = np.mean([is_covered(seed, design == "clustered") for seed in range(LANDSCAPES)])
            print(f"{design} plots: {share:.1%} of {LANDSCAPES} intervals hold the truth", flush=True)
