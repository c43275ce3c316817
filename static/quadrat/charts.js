// Each figure.chart holds its data as JSON, whose `kind` names one of the charts here.
const GREEN = "#1f6b52";

// Plotly reads tags in its labels, so users' text is escaped for it.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const axis = (title, more = {}) => ({ title: { text: plain(title) }, zeroline: false, automargin: true, ...more });

const CHARTS = {
  spectrum({ lines }) {
    return {
      data: lines.map(({ name, nm, values }) => ({ name: plain(name), x: nm, y: values, mode: nm.length > 20 ? "lines" : "lines+markers" })),
      layout: { xaxis: axis("Wavelength (nm)"), yaxis: axis("Reflectance", { rangemode: "tozero" }), showlegend: true, legend: { orientation: "h", y: 1.15 } },
    };
  },
  sideView({ points }) {
    const colours = { ground: "#8c5a2b", canopy: GREEN };
    return {
      data: Object.entries(points).map(([name, [x, y]]) => ({ name, x, y, mode: "markers", marker: { size: 4, color: colours[name] ?? "#999" } })),
      layout: { xaxis: axis("West to east (m)"), yaxis: axis("Height (m)"), showlegend: true, legend: { orientation: "h", y: 1.15 } },
    };
  },
  correlation({ names, r }) {
    const labels = names.map(plain);
    const side = { automargin: true, tickfont: { size: names.length > 60 ? 8 : 11 }, dtick: Math.ceil(names.length / 90), type: "category" };
    return {
      data: [{ type: "heatmap", x: labels, y: labels, z: r, zmin: -1, zmax: 1, colorscale: [[0, "#2166ac"], [0.5, "#f7f7f7"], [1, "#b2182b"]], hovertemplate: "%{x}<br>%{y}<br>r = %{z}<extra></extra>" }],
      layout: { xaxis: side, yaxis: { ...side, autorange: "reversed" } },
    };
  },
  agreement({ points, label }) {
    const [observed, predicted] = ["observed", "predicted"].map((name) => points.map((point) => point[name]));
    const all = [...observed, ...predicted];
    const ends = [all.reduce((a, b) => Math.min(a, b)), all.reduce((a, b) => Math.max(a, b))];
    return {
      data: [
        { x: ends, y: ends, mode: "lines", line: { color: "#888", dash: "dot", width: 1 }, hoverinfo: "skip" },
        {
          x: predicted, y: observed, text: points.map((point) => plain(point.plot)), mode: "markers",
          marker: { color: GREEN, opacity: 0.7, size: 7 },
          hovertemplate: "Plot %{text}<br>observed %{y:.3g}, predicted %{x:.3g}<extra></extra>",
        },
      ],
      layout: { xaxis: axis(`Predicted when held out: ${label}`), yaxis: axis(`Observed: ${label}`, { scaleanchor: "x" }) },
    };
  },
};

for (const figure of document.querySelectorAll("figure.chart")) {
  const settings = JSON.parse(figure.querySelector("script").textContent);
  const { data, layout } = CHARTS[settings.kind](settings);
  const look = { margin: { t: 10, r: 10, b: 50, l: 55 }, showlegend: false, font: { family: "inherit", size: 13 } };
  Plotly.newPlot(figure, data, { ...look, ...layout }, { responsive: true, displaylogo: false });
}
