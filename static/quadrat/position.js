// Checking a flight's position: two clicks give a shift, and the picture moves by it before it is stored.
import { map, rasters, settings } from "./map.js";

const { layer } = rasters.at(-1);
const [east, north] = ["id_east", "id_north"].map((id) => document.getElementById(id));
const start = L.circleMarker([0, 0], { radius: 4, color: "#d1495b" });

function metresPerDegree() {
  const latitude = (map.getCenter().lat * Math.PI) / 180;
  return [111_412.8 * Math.cos(latitude) - 93.5 * Math.cos(3 * latitude), 111_132.9 - 559.8 * Math.cos(2 * latitude)];
}

function showShift() {
  const [alongEast, alongNorth] = metresPerDegree();
  const from = map.getCenter();
  const to = [from.lat + (north.value - settings.shift[1]) / alongNorth, from.lng + (east.value - settings.shift[0]) / alongEast];
  const { x, y } = map.project(to).subtract(map.project(from));
  layer.getContainer()?.style.setProperty("translate", `${x}px ${y}px`);
}

map.on("click", ({ latlng }) => {
  if (!map.hasLayer(start)) {
    start.setLatLng(latlng).addTo(map);
    return;
  }
  const [alongEast, alongNorth] = metresPerDegree();
  east.value = (Number(east.value) + (latlng.lng - start.getLatLng().lng) * alongEast).toFixed(3);
  north.value = (Number(north.value) + (latlng.lat - start.getLatLng().lat) * alongNorth).toFixed(3);
  start.remove();
  showShift();
});
map.on("zoomend overlayadd", showShift);
map.getContainer().style.cursor = "crosshair";
for (const input of [east, north]) input.addEventListener("input", showShift);
document.getElementById("opacity").addEventListener("input", ({ target }) => layer.setOpacity(target.value));

fetch(settings.footprints).then((reply) => reply.json()).then((plots) => L.geoJSON(plots, {
  style: { color: "#ffd400", weight: 2, fill: false }, interactive: false, pointToLayer: (_, at) => L.circleMarker(at, { radius: 3 }),
}).addTo(map));
