// A run's held-out residuals, over the campaign's imagery.
import { element } from "./dom.js";
import { map, settings } from "./map.js";

const largest = settings.residuals.reduce((most, { residual }) => Math.max(most, Math.abs(residual)), 0) || 1;
for (const { plot, at, residual } of settings.residuals) {
  const radius = 3 + 11 * Math.sqrt(Math.abs(residual) / largest);
  L.circleMarker(at, { radius, color: "#fff", weight: 1, fillColor: residual > 0 ? "#b2182b" : "#2166ac", fillOpacity: 0.75 })
    .bindTooltip(element("span", {}, `Plot ${plot}: ${residual > 0 ? "+" : ""}${Number(residual.toPrecision(3))}`))
    .addTo(map);
}
