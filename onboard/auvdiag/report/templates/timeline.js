// Draws the mission with plotly. It is handed only what the visible seconds need, so that a long
// mission zooms as fast as a short one.
"use strict";

const figure = JSON.parse(document.getElementById("figure").textContent);
const plot = document.getElementById("timeline");
const WHOLE = [0, figure.seconds || 1];
const COLUMNS = 500;
const ZOOM_TO_S = 30;
// Heights in pixels.
const HEADING = 30, TICKS = 22, LANE = 24, PANEL = 92, LEGEND_ROW = 19;
// Okabe and Ito's colours, which colour-blind readers can tell apart, and a few more.
const COLOURS = ["#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9", "#6a51a3", "#8c6d31", "#444444"];
const SEVERITIES = ["advisory", "warning", "critical"];
const GAP = "#b86400";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const width = () => plot.clientWidth - 150;
// plotly reads tags and entities in every string that it shows.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const wrapped = (text) => (text.match(/.{1,70}(?:\s|$)|.{1,70}/gu) ?? []).map(plain).join("<br>");
const unpack = (text) => new Float32Array(Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer);

for (const line of figure.panels.flatMap((panel) => panel.lines)) {
  for (const column of ["t", "low", "high", "gap"]) line[column] = unpack(line[column]);
}

// The points of a line within the range, and one beyond each end, merged where they share a column.
function visible(line, [from, to]) {
  const step = (to - from) / COLUMNS, points = [];
  for (let index = 0; index < line.t.length && !(line.t[index - 1] > to); index++) {
    if (line.t[index + 1] < from) continue;
    const t = line.t[index], low = line.low[index], high = line.high[index], gap = line.gap[index];
    const last = points.at(-1), column = Math.floor((t - from) / step);
    if (last?.column === column) {
      last.low = Math.min(last.low, low);
      last.high = Math.max(last.high, high);
      last.gap = Math.max(last.gap, gap);
    } else {
      // A gap breaks the line only once it is wide enough to see. The gaps panel marks them all.
      points.push({ column, t, low, high, gap, broken: gap > 2 * Math.max(step, line.resolution) });
    }
  }
  return points;
}

function lineTraces(panel, line, index, points) {
  const solid = { x: [], y: [] }, dotted = { x: [], y: [] }, lone = { x: [], y: [] };
  const push = (trace, x, y) => (trace.x.push(x), trace.y.push(y));
  points.forEach(({ t, low, high, broken }, place) => {
    const before = solid.y.at(-1);
    const [first, second] = Math.abs(before - high) < Math.abs(before - low) ? [high, low] : [low, high];
    if (broken && place) {
      push(dotted, solid.x.at(-1), before), push(dotted, t, first), push(dotted, t, null);
      push(solid, (solid.x.at(-1) + t) / 2, null);
    }
    if ((broken || !place) && (points[place + 1]?.broken ?? true)) push(lone, t, first);
    push(solid, t, first);
    if (second !== first) push(solid, t, second);
  });
  const healthy = panel.kind === "probability" && line.name.toLowerCase() === "normal";
  const color = healthy ? colour("ok") : COLOURS[index % COLOURS.length];
  const shared = { name: plain(line.name), legendgroup: `${panel.title} ${index}`, mode: "lines" };
  const quiet = { ...shared, showlegend: false, hoverinfo: "skip" };
  const traces = [{ ...shared, ...solid, line: { color, width: 1.2 } }];
  // Nothing is drawn where a model gave no answer.
  if (dotted.x.length && panel.kind === "signal") {
    traces.push({ ...quiet, ...dotted, line: { color, width: 1, dash: "2px,3px" } });
  }
  if (lone.x.length) traces.push({ ...quiet, ...lone, mode: "markers", marker: { color, size: 2.5 } });
  return traces;
}

// A mark under each stretch where any signal lacks readings that were due.
function gapTrace(range) {
  const gaps = new Map();
  for (const panel of figure.panels.filter((each) => each.kind === "signal")) {
    for (const { column, t, gap } of panel.lines.flatMap((line) => visible(line, range))) {
      if (gap > (gaps.get(column)?.gap ?? 0)) gaps.set(column, { t, gap });
    }
  }
  const found = [...gaps.values()];
  return {
    type: "bar", orientation: "h", name: "gap", legendgroup: "gap", width: 0.14,
    base: found.map(({ t, gap }) => t - gap), x: found.map(({ gap }) => gap), y: found.map(() => -0.12),
    customdata: found.map(({ gap }) => gap), hovertemplate: "%{customdata:.3~f} s between readings",
    marker: { color: GAP, line: { color: GAP, width: 0.5 } },
  };
}

function laneTrace([from, to]) {
  const spells = figure.lanes
    .flatMap((lane, row) => lane.spells.map((spell) => ({ ...spell, row })))
    .filter((spell) => spell.to >= from && spell.from <= to)
    .map((spell) => ({ ...spell, start: Math.max(spell.from, from), end: Math.min(spell.to, to) }))
    .sort((a, b) => (a.kind !== "ok") - (b.kind !== "ok"));
  const colours = spells.map((spell) => colour(spell.kind));
  const fits = (spell) => ((spell.end - spell.start) / (to - from)) * width() > 8 * spell.label.length;
  return {
    type: "bar", orientation: "h", width: 0.78, showlegend: false,
    base: spells.map((spell) => spell.start), x: spells.map((spell) => spell.end - spell.start),
    y: spells.map((spell) => spell.row),
    // Drawing it last, and with an outline, keeps the briefest trouble in sight.
    marker: { color: colours, line: { color: colours, width: spells.map((spell) => +(spell.kind !== "ok")) } },
    text: spells.map((spell) => (fits(spell) ? plain(spell.label) : "")),
    textposition: "inside", insidetextanchor: "start", textangle: 0, constraintext: "none",
    hovertext: spells.map(({ kind, from, to, label, detail }) =>
      `${kind}, ${from.toFixed(2)} to ${to.toFixed(2)} s<br>${wrapped(detail || label)}`),
    hovertemplate: "%{hovertext}<extra></extra>",
  };
}

function valueAxis(panel) {
  const share = { tickvals: [0, 0.5, 1] };
  if (panel.kind === "probability") return { ...share, range: [-0.05, 1.05], ticktext: ["0", "0.5", "1"], hoverformat: ".3f" };
  if (!panel.lines.length) return { range: [-0.22, -0.02], visible: false };
  if (panel.kind === "filled") return { ...share, range: [-0.22, 1.05], tickformat: ".0%" };
  if (panel.kind === "risk") {
    // A fixed scale, so that a negligible risk never fills the panel.
    const top = Math.max(1, ...panel.lines.map((line) => line.high.reduce((a, b) => Math.max(a, b))));
    return { range: [-0.05 * top, 1.05 * top], nticks: 4, hoverformat: ".3f" };
  }
  const rangemode = panel.kind === "signal" ? "normal" : "tozero";
  return { autorange: panel.downward ? "reversed" : true, rangemode, nticks: 5, hoverformat: ".6~g" };
}

// The pixels that a legend needs below its panel's title, where it does not fit beside it.
function legendRoom(panel) {
  const widths = panel.lines.map((line) => 50 + 7 * line.name.length);
  const total = widths.reduce((sum, each) => sum + each, 0);
  if (total + 8 * panel.title.length < width()) return 0;
  const perRow = Math.max(1, Math.floor(width() / Math.max(...widths)));
  return LEGEND_ROW * (total < width() ? 1 : Math.ceil(widths.length / perRow));
}

function rows(range) {
  const made = figure.panels.map((panel) => {
    const traces = panel.lines.flatMap((line, index) => lineTraces(panel, line, index, visible(line, range)));
    if (panel.kind === "filled") traces.push(gapTrace(range));
    const named = panel.lines.length > 1 || panel.kind !== "signal";
    const height = !panel.lines.length ? LANE : panel.kind === "filled" ? 0.7 * PANEL : PANEL;
    return { title: panel.title, height, axis: valueAxis(panel), traces, named, room: named ? legendRoom(panel) : 0 };
  });
  const count = figure.lanes.length;
  if (count) {
    const axis = {
      range: [count - 0.5, -0.5], showgrid: false,
      tickvals: figure.lanes.map((_, row) => row), ticktext: figure.lanes.map((lane) => plain(lane.name)),
    };
    made.unshift({ title: "Alarms and diagnoses", height: count * LANE, room: 0, axis, traces: [laneTrace(range)] });
  }
  return made;
}

// A line down the whole page wherever an alarm begins or changes, unless they would crowd it.
function alarmLines([from, to]) {
  const begun = figure.lanes
    .flatMap((lane) => lane.spells)
    .filter((spell) => SEVERITIES.includes(spell.kind) && spell.from >= from && spell.from <= to);
  return (begun.length > 30 ? [] : begun).map((spell) => ({
    type: "line", xref: "x", yref: "paper", x0: spell.from, x1: spell.from, y0: 0, y1: 1, layer: "below",
    line: { color: colour(spell.kind), width: 1, dash: "4px,3px" }, opacity: 0.7,
  }));
}

function draw(range) {
  const all = rows(range), data = [];
  const hidden = new Set(plot.data?.filter((each) => each.visible === "legendonly").map((each) => each.legendgroup));
  const height = all.reduce((sum, row) => sum + HEADING + row.room + row.height + TICKS, 0);
  const layout = {
    height: height + 4, margin: { l: 56, r: 12, t: 4, b: 0 }, barmode: "overlay", hovermode: "x unified",
    font: { family: "system-ui, sans-serif", size: 11, color: colour("faint") },
    hoverlabel: { namelength: -1 }, annotations: [], shapes: alarmLines(range), showlegend: true,
    dragmode: plot.layout?.dragmode ?? "zoom",
  };
  let top = 1;
  all.forEach((row, index) => {
    const id = index ? index + 1 : "";
    top -= (HEADING + row.room) / height;
    const lines = { gridcolor: colour("rule"), zeroline: false };
    layout[`xaxis${id}`] = {
      ...lines, type: "linear", anchor: `y${id}`, range: [...range], hoverformat: ".2f", exponentformat: "none",
      ticksuffix: " s", ticklabelstandoff: 3, matches: index ? "x" : undefined,
    };
    layout[`yaxis${id}`] = {
      ...lines, ...row.axis, anchor: `x${id}`, domain: [top - row.height / height, top],
      fixedrange: true, automargin: true, ticklabelstandoff: 4, exponentformat: "none",
    };
    layout[`legend${id}`] = {
      orientation: "h", x: 1, xanchor: "right", y: top, yanchor: "bottom", bgcolor: "rgba(0,0,0,0)",
      tracegroupgap: 0, traceorder: "normal", itemsizing: "constant", visible: !!row.named,
    };
    layout.annotations.push({
      text: `<b>${plain(row.title)}</b>`, xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left",
      yanchor: "bottom", yshift: 3 + row.room, showarrow: false, font: { size: 12, color: colour("ink") },
    });
    for (const trace of row.traces) {
      const visible = hidden.has(trace.legendgroup) ? "legendonly" : true;
      data.push({ ...trace, visible, xaxis: `x${id}`, yaxis: `y${id}`, legend: `legend${id}` });
    }
    top -= (row.height + TICKS) / height;
  });
  return Plotly.react(plot, data, layout, {
    responsive: true, displaylogo: false, doubleClick: "autosize", showTips: false, typesetMath: false,
    modeBarButtons: [["zoom2d", "pan2d", "zoomIn2d", "zoomOut2d", "toImage"]],
  });
}

function zoomTo(seconds) {
  draw([Math.max(WHOLE[0], seconds - ZOOM_TO_S / 2), Math.min(WHOLE[1], seconds + ZOOM_TO_S / 2)]);
}

if (figure.lanes.length || figure.panels.length) {
  draw(WHOLE).then(() => {
    plot.on("plotly_relayout", (change) => {
      const keys = Object.keys(change).filter((key) => key.startsWith("xaxis"));
      if (keys.length) draw(keys.some((key) => key.endsWith("autorange")) ? WHOLE : plot.layout.xaxis.range);
    });
  });
  document.getElementById("whole").addEventListener("click", () => draw(WHOLE));
  for (const button of document.querySelectorAll("[data-seconds]")) {
    button.addEventListener("click", () => zoomTo(Number(button.dataset.seconds)));
  }
}
