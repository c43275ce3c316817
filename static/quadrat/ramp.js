import { element, figure } from "./dom.js";

// Viridis at nine even steps, as the server paints tiles.
const STOPS = [
  [68, 1, 84], [71, 44, 123], [58, 82, 139], [44, 114, 142], [32, 144, 140],
  [40, 174, 127], [94, 201, 97], [173, 220, 48], [253, 231, 36],
];

const DIVERGING = [[5, 48, 97], [67, 147, 195], [209, 229, 240], [253, 219, 199], [214, 96, 77], [103, 0, 31]];

export function colour(value, [low, high]) {
  const at = Math.min(1, Math.max(0, (value - low) / (high - low || 1))) * (STOPS.length - 1);
  const below = Math.min(STOPS.length - 2, Math.floor(at));
  return `rgb(${STOPS[below].map((part, index) => Math.round(part + (at - below) * (STOPS[below + 1][index] - part)))})`;
}

export function scale([low, high], isDiverging = false) {
  const ramp = element("div", { className: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${(isDiverging ? DIVERGING : STOPS).map((stop) => `rgb(${stop})`)})`;
  const ends = [`≤ ${figure(low)}`, figure((low + high) / 2), `≥ ${figure(high)}`].map((text) => element("span", {}, text));
  return element("div", {}, ramp, element("div", { className: "ends" }, ...ends));
}
