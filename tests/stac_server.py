"""A stand-in STAC catalogue on loopback. It has scenes in 2024, fails in 2020, and talks nonsense in 2021."""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

FOLDER = Path(sys.argv[-1])
PAGE = 3


def item(base, day, name):
    home = {"broken": f"{base}/absent", "local": str(FOLDER)}.get(name, base)
    scaled = {"raster:bands": [{"scale": 0.0001, "offset": -0.1}]}
    return {
        **{
            "type": "Feature",
            "stac_version": "1.0.0",
            "id": name,
            "collection": "sentinel-2-l2a",
            "geometry": None,
            "links": [],
        },
        "properties": {"datetime": f"2024-06-0{day}T03:00:00Z", "earthsearch:boa_offset_applied": name == "applied"},
        "assets": {band: {"href": f"{home}/{band}.tif", **scaled} for band in ("red", "nir", "scl", "thumbnail")},
    }


class Catalogue(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Accept-Ranges": "bytes", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        (FOLDER / "query.json").write_text(json.dumps(query))
        year, base = query.get("datetime", "2024")[:4], f"http://{self.headers['Host']}"
        if year in ("2020", "2021"):
            return self.answer(500 if year == "2020" else 200, b"<html>")
        items = [item(base, *own) for own in enumerate(["declared", "applied", "broken", "local"], start=1)]
        items = [own for own in items if year == "2024" and own["id"] in query.get("ids", [own["id"]])]
        start = query.get("start", 0)
        more = {
            "rel": "next",
            "href": f"{base}/search",
            "method": "POST",
            "body": {"start": start + PAGE},
            "merge": True,
        }
        page = {
            "type": "FeatureCollection",
            "features": items[start : start + PAGE],
            "links": [more] * (start + PAGE < len(items)),
        }
        self.answer(200, json.dumps(page).encode())

    def do_GET(self):
        if self.path == "/":
            standards = [f"https://api.stacspec.org/v1.0.0/{name}" for name in ("core", "item-search")]
            search = {
                "rel": "search",
                "method": "POST",
                "type": "application/geo+json",
                "href": f"http://{self.headers['Host']}/search",
            }
            root = {"type": "Catalog", "stac_version": "1.0.0", "id": "stand-in", "description": "For tests"}
            return self.answer(200, json.dumps({**root, "conformsTo": standards, "links": [search]}).encode())
        if not (path := FOLDER / self.path.lstrip("/")).is_file():
            return self.answer(404, b"")
        data = path.read_bytes()
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return self.answer(200, data)
        part = data[int(asked[1]) : int(asked[2]) + 1]
        with (FOLDER / "served.txt").open("a") as served:
            print(len(part), file=served)
        self.answer(206, part, **{"Content-Range": f"bytes {asked[1]}-{int(asked[1]) + len(part) - 1}/{len(data)}"})

    do_HEAD = do_GET


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", 0), Catalogue)
    print(f"http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
