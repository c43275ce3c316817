"""Importing 5,000 and 50,000 simulated rows, and the pages of the larger campaign.

The peer is Django's own bulk_create of the same plots, samples and values, with no parsing, checking or matching.
"""

import numpy as np

from benchmarks.harness import scratch_installation, timed

PAGES = ["/campaigns/{}/" + page for page in ("", "plots/", "plots/?q=P4999&sort=code", "samples/", "review/")]
PAGES.append("/api/campaigns/{}/plots.geojson")


def rows(count):
    rng = np.random.default_rng(count)
    return [(f"P{n}", *rng.uniform((117, 36, 0, 2), (117.2, 36.2, 6, 30)).round(6).tolist()) for n in range(count)]


def bare_insert(campaign, values):
    from django.contrib.gis.geos import Point

    from campaigns.models import Measurement, Plot, Sample
    from campaigns.services.imports import prepare_bulk_write

    prepare_bulk_write()
    plots = [Plot(campaign=campaign, code=code, geometry=Point(lon, lat)) for code, lon, lat, *_ in values]
    samples = [
        Sample(campaign=campaign, plot=plot, date="2024-06-01") for plot in Plot.objects.bulk_create(plots, 2000)
    ]
    variables = list(campaign.variables.filter(key__in=["lai", "soc"]))
    Measurement.objects.bulk_create(
        [
            Measurement(campaign=campaign, sample=sample, variable=variable, value=value)
            for sample, row in zip(Sample.objects.bulk_create(samples, 2000), values, strict=True)
            for variable, value in zip(variables, row[3:], strict=True)
        ],
        2000,
    )


def main(folder):
    from django.db import connection
    from django.db.transaction import atomic
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from campaigns.access import OPERATOR
    from campaigns.services import campaigns, imports, people
    from campaigns.sheets.options import SheetOptions

    client = Client(SERVER_NAME="localhost")
    client.force_login(people.create_account(OPERATOR, "benchmark", site_admin=True)[0])
    for count in (50, 5_000, 50_000):
        values, path = rows(count), folder / "sheet.csv"
        lines = (f"{','.join(map(str, row))},2024-06-01\n" for row in values)
        path.write_text("plot,lon,lat,lai,soc (g/kg),date\n" + "".join(lines))
        campaign, other = (campaigns.create_campaign(OPERATOR, {"name": f"{name}{count}"}) for name in "ab")
        seconds, _ = timed(imports.import_sheet, OPERATOR, campaign, path, path.name, SheetOptions())
        if count == 50:
            continue  # warms up
        print(f"{count:,} rows: {seconds:.1f} s, {seconds / count * 1000:.2f} ms a row")
        for page in PAGES:
            with CaptureQueriesContext(connection) as queries:
                took, reply = timed(client.get, page.format(campaign.slug), HTTP_ACCEPT_ENCODING="gzip")
            print(f"  {page.format('SLUG')}: {took:.2f} s, {len(queries)} queries, {len(reply.content) / 1e6:.2f} MB")
        print(f"  the import took {seconds / timed(atomic(bare_insert), other, values)[0]:.1f} × a bare insert")


if __name__ == "__main__":
    with scratch_installation() as scratch:
        main(scratch)
