"""Maps: the right cells, from the right flights, however they are cut into blocks."""

from datetime import date

import numpy as np
import pytest
import rasterio

from campaigns.access import OPERATOR
from maps.plan import MapSettings
from maps.services import start_map
from retrieval.errors import Conflict, InputError
from sensors.services.flights import save_flight
from tests.helpers import NORTH, WEST, add_flight, add_sheet, work, write_raster
from tests.test_runs import trained

RAMP = np.arange(36.0).reshape(6, 6)


def sample_everywhere(campaign, day=""):
    """A plot in every cell of a 6 × 6 raster, whose LAI is a tenth of the cell's number."""
    rows = [f"{n},{WEST + 10 * (n % 6) + 5},{NORTH - 10 * (n // 6) - 5},{day},{n / 10}" for n in range(36)]
    add_sheet(campaign, "\n".join(["plot,x,y,date,lai", *rows]))


def mapped(run, layer="prediction", **settings):
    made = start_map(OPERATOR, run, MapSettings(**settings))
    work()
    made.refresh_from_db()
    assert made.job.state == "done", made.job.message
    with rasterio.open(made.layers.get(name=layer).file.path) as raster:
        made.values, made.profile = raster.read(1), raster.profile
    return made


def test_missing_input_is_never_predicted_and_blocks_leave_no_trace(campaign, tmp_path):
    first, second = RAMP.copy(), RAMP[::-1].copy()
    first[2, 2] = second[3, 4] = np.nan
    add_flight(campaign, write_raster(tmp_path / "a.tif", first), write_raster(tmp_path / "b.tif", second))
    sample_everywhere(campaign)
    run = trained(campaign)
    whole, cut = mapped(run), mapped(run, block_size=4)
    assert np.argwhere(np.isnan(whole.values)).tolist() == [[2, 2], [3, 4]]
    np.testing.assert_array_equal(whole.values, cut.values)
    assert cut.job.children.count() == 4
    assert not cut.blocks.exists()
    assert whole.profile["transform"][:6] == (10, 0, WEST, 0, -10, NORTH)
    assert (whole.profile["dtype"], np.isnan(whole.profile["nodata"])) == ("float32", True)
    assert whole.statistics["cells"] == 34
    assert whole.statistics["mean"] == pytest.approx(np.nanmean(whole.values), rel=1e-6)
    assert mapped(run, cell_size=20).values.shape == (3, 3)


def test_blocks_flown_on_different_days_make_one_map(campaign, tmp_path):
    add_flight(campaign, write_raster(tmp_path / "north.tif", RAMP[:3], ["v"]), date=date(2024, 6, 1))
    add_flight(campaign, write_raster(tmp_path / "south.tif", RAMP[3:], ["v"], north=NORTH - 30), date=date(2024, 6, 3))
    add_flight(campaign, write_raster(tmp_path / "later.tif", RAMP * 0, ["v"]), date=date(2024, 6, 12))
    sample_everywhere(campaign, "2024-06-02")
    run = trained(campaign)
    june = mapped(run)
    assert june.plan.date == date(2024, 6, 2)
    np.testing.assert_allclose(june.values, RAMP / 10, atol=0.15)
    assert mapped(run, date=date(2024, 6, 11)).values.max() < 0.2
    with pytest.raises(InputError, match="Its dates are 2024-06-01, 2024-06-03, 2024-06-12"):
        mapped(run, date=date(2024, 9, 1))


def test_water_is_masked_and_its_plots_are_named(campaign, tmp_path):
    nir = 0.2 + RAMP / 200
    nir[0, :2] = 0.02
    path = write_raster(tmp_path / "a.tif", [np.full((6, 6), 0.08), nir], ["green", "nir"])
    flight = add_flight(campaign, path, sensor="multispectral")
    sample_everywhere(campaign)
    run = trained(campaign)
    dry = mapped(run)
    assert (dry.statistics["cells"], dry.statistics["masked_area_m2"], dry.plan.masked_plots) == (34, 200, ["0", "1"])
    assert mapped(run, mask="none").statistics["cells"] == 36

    save_flight(OPERATOR, flight, {"reading": {"scale": 2}})
    work()
    with pytest.raises(Conflict, match="was corrected after this run"):
        mapped(run)
