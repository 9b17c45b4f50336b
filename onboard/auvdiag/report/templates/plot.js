// What every plot shares: a heading whose legend is also the readout, and uPlot below it.
"use strict";

// Middle tones that colour-blind readers can tell apart, after Okabe and Ito. Like the greys, they suit
// light and dark paper alike, so that a dark page prints without being drawn again.
const COLOURS = ["#2a86c8", "#e09a00", "#12a37a", "#dd5f14", "#cc79a7", "#8f78d8", "#56b4e9", "#9a8248"];
const GREY = "#7d8894", GRID = "#7d88942e";
// In pixels, as in style.css.
const GUTTER = 52, MARGIN = 12, PRINT_WIDTH = 700;

// Each plot on the page, by the element that it fills.
const plots = new Map();
let printing = false;

function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

function quantity(value, unit) {
  if (value == null) return "–";
  if (unit === "%") return `${Math.round(value * 100)}%`;
  // Three decimals are finer than our sensors read. A channel of the user's own may need every digit.
  const number = !unit ? value.toPrecision(7) : Math.abs(value) < 0.1 ? value.toPrecision(3) : (+value.toFixed(3)).toPrecision(6);
  return `${+number}${/^(°|$)/.test(unit) ? "" : " "}${unit}`;
}

// A panel has a title, a unit and lines; `span` is the least that its axis covers. `data` is uPlot's.
function makePlot(parent, panel, data, { height, x, y = {}, hooks = {}, series = () => ({}) }) {
  const box = element("section", "panel"), head = element("div", "head");
  head.append(element("h3", "", panel.title + (panel.unit ? ` (${panel.unit})` : "")));
  head.classList.toggle("crowded", panel.lines.length > 4);
  const colours = panel.lines.map((line, index) => line.colour ?? COLOURS[index % COLOURS.length]);
  const readouts = panel.lines.map((line, index) => {
    const button = element("button", "", line.name), readout = element("output");
    button.style.setProperty("--colour", colours[index]);
    if (line.dashed) button.style.setProperty("--dash", "dotted");
    button.addEventListener("click", () => {
      plot.setSeries(index + 1, { show: !plot.series[index + 1].show });
      button.setAttribute("aria-pressed", plot.series[index + 1].show);
    });
    readout.setAttribute("aria-live", "off");
    button.append(readout);
    head.append(button);
    return readout;
  });
  box.append(head);
  parent.append(box);
  const axis = { stroke: GREY, font: "11px system-ui, sans-serif", grid: { stroke: GRID, width: 1 }, ticks: { show: false }, gap: 3 };
  const tick = (value) => (value == null ? "" : panel.unit === "%" ? `${+(value * 100).toFixed(1)}%` : `${+value.toPrecision(6)}`);
  const range = (_, low, high) => {
    const ends = [low, high, ...(panel.span ?? []), ...(panel.reach?.() ?? [])].filter((end) => end != null);
    const [least, most] = ends.length ? [Math.min(...ends), Math.max(...ends)] : [0, 1];
    const room = (most - least) * 0.08 || Math.abs(most) * 0.01 || 1;
    return [least - room, most + room];
  };
  const plot = new uPlot({
    width: width(box), height, padding: [6, MARGIN, 0, 0], legend: { show: false }, hooks,
    cursor: { show: !!hooks.setCursor, y: false, drag: { x: false }, points: { show: false } },
    scales: { x: { time: false, ...x.scale }, y: { range, dir: panel.downward ? -1 : 1, ...y } },
    axes: [{ ...axis, size: 20, ...x.axis }, { ...axis, size: GUTTER, space: 22, values: (_, ticks) => ticks.map(tick) }],
    series: [{}, ...panel.lines.map((line, index) => ({
      stroke: colours[index], width: 1.25, dash: line.dashed ? [5, 4] : [], points: { show: false }, ...series(line, colours[index]),
    }))],
  }, data, box);
  plots.set(box, plot);
  resizer.observe(box);
  return { box, plot, readouts, colours };
}

const width = (box) => (printing ? PRINT_WIDTH - (box.closest(".evidence") ? 40 : 0) : box.clientWidth);

function resize() {
  for (const [box, plot] of plots) {
    if (!box.isConnected) {
      plot.destroy();
      plots.delete(box);
      resizer.unobserve(box);
    } else if (box.clientWidth && plot.width !== width(box)) {
      plot.batch(() => plot.setSize({ width: width(box), height: plot.height }));
    }
  }
}

const resizer = new ResizeObserver(resize);
addEventListener("beforeprint", () => ((printing = true), resize()));
addEventListener("afterprint", () => ((printing = false), resize()));

// Strokes a dashed line between two points in the data's units. A null is the edge of the plot.
function rule(plot, [x0, y0], [x1, y1], colour, label = "") {
  const { ctx, bbox } = plot, ratio = uPlot.pxRatio;
  const at = (value, scale, edge) => (value == null ? edge : plot.valToPos(value, scale, true));
  const [left, top] = [at(x0, "x", bbox.left), at(y0, "y", bbox.top)];
  ctx.save();
  ctx.beginPath();
  ctx.rect(bbox.left, bbox.top, bbox.width, bbox.height);
  ctx.clip();
  Object.assign(ctx, { strokeStyle: colour, fillStyle: colour, lineWidth: ratio, textAlign: "left", textBaseline: "top" });
  ctx.font = `${11 * ratio}px system-ui, sans-serif`;
  ctx.setLineDash([4 * ratio, 3 * ratio]);
  ctx.beginPath();
  ctx.moveTo(left, top);
  ctx.lineTo(at(x1, "x", bbox.left + bbox.width), at(y1, "y", bbox.top + bbox.height));
  ctx.stroke();
  ctx.fillText(label, Math.max(left, bbox.left) + 3 * ratio, Math.min(top + 2 * ratio, bbox.top + bbox.height - 12 * ratio));
  ctx.restore();
}
