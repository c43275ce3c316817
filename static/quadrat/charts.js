// Each figure.chart holds its data as JSON, whose `kind` names one of the charts here.
const GREEN = "#1f6b52";

// Plotly reads tags in its labels, so users' text is escaped for it.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const axis = (title, more = {}) => ({ title: { text: plain(title) }, zeroline: false, automargin: true, ...more });

const CHARTS = {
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
