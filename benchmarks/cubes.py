"""Features at 110 plots from a simulated 150-band cube of 2.1 GB, and from one a tenth its size.

The peer is exactextract alone, on the same file and the same footprints. Quadrat's time is its whole extraction job,
storing included. Each is the best of three, with the file in the page cache.
"""

import resource
import statistics

import numpy as np

from benchmarks.harness import quadrat, scratch_installation, timed

BANDS, PLOTS, PIXEL_M = 150, 110, 0.1
WEST, NORTH = 500_000, 4_000_000


def write_campaign(folder, side):
    folder.mkdir()
    rng = np.random.default_rng(side)
    lines = rng.integers(300, 5000, (16, BANDS, side), dtype="<u2")
    with (folder / "cube.bil").open("wb") as cube:
        for row in range(side):
            lines[row % len(lines)].tofile(cube)
    (folder / "cube.bil.hdr").write_text(
        f"ENVI\nsamples = {side}\nlines = {side}\nbands = {BANDS}\ndata type = 12\ninterleave = bil\nbyte order = 0\n"
        f"map info = {{UTM, 1, 1, {WEST}, {NORTH}, {PIXEL_M}, {PIXEL_M}, 50, North, WGS-84}}\n"
        f"reflectance scale factor = 10000\nwavelength = {{{', '.join(str(400 + 4 * n) for n in range(BANDS))}}}\n"
    )
    offsets = rng.uniform(1, side * PIXEL_M - 1, (PLOTS, 2))
    (folder / "plots.csv").write_text(
        "plot,x,y\n" + "".join(f"{n},{WEST + x},{NORTH - y}\n" for n, (x, y) in enumerate(offsets))
    )
    (folder / "campaign.toml").write_text(
        f'name = "Cube"\nslug = "cube-{side}"\ncrs = "EPSG:32650"\nfootprint = {{ shape = "square", size_m = 1 }}\n'
        'sheets = [{ file = "plots.csv" }]\nflights = [{ sensor = "pika-l", files = ["cube.bil"] }]\n'
    )


def extract(flight, keep=0):
    from jobs import queue, runner

    flight.extractions.exclude(plot__in=flight.campaign.plots.all()[:keep]).delete()
    return timed(runner.run, queue.submit("extract", flight.campaign_id, flight_id=flight.pk).pk)[0]


def peer(flight, path):
    import rasterio
    from exactextract import exact_extract

    from campaigns.geometry import footprints

    grounds = footprints(flight.campaign, flight.campaign.plots.all())
    listed = [{"type": "Feature", "geometry": ground.__geo_interface__, "properties": {}} for ground in grounds]
    with rasterio.open(path) as dataset:
        seconds, found = timed(exact_extract, dataset, listed, ["mean"])
    ours = [own.values["R400"] for own in flight.extractions.order_by("plot")]
    np.testing.assert_allclose(ours, [own["properties"]["band_1_mean"] / 10_000 for own in found], rtol=1e-5)
    return seconds


def tile_latencies(flight):
    from morecantile import tms

    from retrieval import drawing
    from sensors import pictures

    for view in ("true-colour", "NDVI"):
        for zoom in (17, 19, 21):
            tile = tms.get("WebMercatorQuad").tile(*flight.footprint.centroid.coords, zoom)
            points = drawing.tile_points(zoom, tile.x, tile.y)
            times = [timed(pictures.draw, flight, view, points, drawing.WEB_MERCATOR)[0] for _ in range(5)]
            yield f"{view} z{zoom} {statistics.median(times) * 1000:.0f} ms"


def main(folder):
    from sensors.models import Flight

    for side in (840, 2660):
        write_campaign(folder / str(side), side)
        seconds, _, memory_mb, _ = quadrat("load", folder / str(side))
        flight, path = Flight.objects.get(campaign__slug=f"cube-{side}"), folder / str(side) / "cube.bil"
        ours, one = min(extract(flight) for _ in range(3)), min(extract(flight, keep=PLOTS - 1) for _ in range(3))
        print(f"{path.stat().st_size / 1e9:.2f} GB: the whole load took {seconds:.1f} s, in {memory_mb:.0f} MB")
        print(f"  {PLOTS} plots {ours:.2f} s, one more {one:.3f} s, in {resource.getrusage(0).ru_maxrss / 1024:.0f} MB")
        print(f"  {ours / min(peer(flight, path) for _ in range(3)):.2f} × exactextract's time")
        print("  tiles:", ", ".join(tile_latencies(flight)), flush=True)


if __name__ == "__main__":
    with scratch_installation() as scratch:
        main(scratch)
