"""Model runs: honest folds, clear refusals, and a record that does not change."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from campaigns.access import OPERATOR
from campaigns.models import Measurement
from campaigns.services.records import save_measurement
from modeling.frozen import RunSettings
from modeling.services import launch_run
from modeling.staleness import changes_since
from retrieval.errors import InputError
from retrieval.learning.groups import deal, link_groups
from retrieval.learning.metrics import score
from retrieval.learning.trees import Trees
from tests.helpers import NORTH, WEST, add_flight, add_sheet, load, small_site, work, write_raster


def trained(campaign, **settings):
    run = launch_run(OPERATOR, campaign, RunSettings(**{"target": "lai", **settings}))
    work()
    run.refresh_from_db()
    assert run.job.state == "done", run.job.message
    return run


def test_metrics_follow_their_definitions():
    observed = np.arange(1.0, 6)
    expected = {"r2": 1 - 1.25 / 10, "rmse": 0.5, "mae": 0.5, "nrmse": 0.5 / 3, "rpiq": 4, "bias": 0.5}
    assert score(observed, observed + 0.5) == pytest.approx(expected)


def test_samples_that_share_a_plot_a_position_or_a_group_share_a_fold():
    xy = np.array([(0, 0), (9, 0), (9, 0.01), (20, 0), (30, 0), (40, 0), (50, 0)], float)
    groups = link_groups(xy, list("aabcdef"), ["", "", "g", "g", "", "", ""])
    assert groups.tolist() == [0, 0, 0, 0, 1, 2, 3]
    folds = deal(groups, 3, np.random.default_rng(0))
    assert len(set(folds[:4])) == 1
    assert sorted(np.bincount(folds)) == [1, 2, 4]


def test_stored_trees_predict_as_their_library_does_also_on_thresholds():
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 20, (80, 3)).astype("float32")
    forest = RandomForestRegressor(20, random_state=0).fit(rows, rng.random(80))
    probes = rng.integers(0, 40, (500, 3)) / 2
    np.testing.assert_allclose(Trees.of_forest(forest).predict(probes), forest.predict(probes), rtol=1e-6)


def test_noise_sampled_five_times_a_plot_is_not_mistaken_for_skill(campaign, tmp_path):
    rng = np.random.default_rng(3)
    add_flight(campaign, write_raster(tmp_path / "a.tif", rng.random((4, 1, 30))))
    noise = rng.normal(3, 0.5, 30)
    rows = [
        f"{n},{WEST + 10 * n + 5},{NORTH - 5},2024-06-0{day},{noise[n]:.3f}" for n in range(30) for day in range(1, 6)
    ]
    add_sheet(campaign, "\n".join(["plot,x,y,date,lai", *rows]))
    assert trained(campaign).validation["r2"] < 0.1


def test_a_run_repeats_with_its_seed_and_names_what_changed_since(db, tmp_path):
    campaign = load(small_site(tmp_path, plots=20).parent).campaign
    run = trained(campaign)
    assert trained(campaign).predictions == run.predictions
    assert changes_since(run) == []
    save_measurement(OPERATOR, Measurement.objects.get(sample__plot__code="P7"), {"value": 0.1})
    assert changes_since(run) == ["The lai value changed at plot P7."]


@pytest.mark.parametrize(
    ("header", "cells", "plots", "settings", "cause"),
    [
        ("lai", "{n}", 4, {}, "Only 4 samples"),
        ("lai", "2", 12, {}, "the same lai"),
        ("lai,group", "{n},one", 12, {}, "only 1 independent"),
        ("lai", "{n}", 12, {"target": "soc"}, "No sample has a value for soc"),
        ("lai", "{n}", 12, {"target": "LAI2"}, "no variable 'LAI2'"),
        ("lai", "{n}", 12, {"sources": ["radar"]}, "no source radar"),
        ("lai,depth", "{n},0-1{n}", 12, {}, "Choose a depth"),
    ],
)
def test_a_hopeless_run_is_refused_before_it_starts(campaign, tmp_path, header, cells, plots, settings, cause):
    add_flight(campaign, write_raster(tmp_path / "a.tif", [np.arange(12)]))
    rows = [f"{n},{WEST + 10 * n + 5},{NORTH - 5},{cells.format(n=n)}" for n in range(plots)]
    add_sheet(campaign, "\n".join([f"plot,x,y,{header}", *rows]))
    with pytest.raises(InputError, match=cause):
        trained(campaign, **settings)
    assert not campaign.runs.exists()
    assert not campaign.jobs.filter(kind="train").exists()


def test_an_index_that_is_undefined_at_one_plot_is_dropped_and_the_plot_kept(campaign, tmp_path):
    red, nir = np.linspace(0.01, 0.1, 12), np.linspace(0.2, 0.5, 12)
    red[0], nir[0] = -0.01, 0.01
    add_flight(campaign, write_raster(tmp_path / "a.tif", [[red], [nir]], ["red", "nir"]), sensor="multispectral")
    add_sheet(campaign, "\n".join(["plot,x,y,lai", *(f"{n},{WEST + 10 * n + 5},{NORTH - 5},{n}" for n in range(12))]))
    table = launch_run(OPERATOR, campaign, RunSettings(target="lai")).table
    assert len(table.samples) == 12
    assert "s.NDVI" not in table.features
    assert "s.NDVI" in table.notes[0]
