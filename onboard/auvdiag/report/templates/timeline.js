// A mission's lanes and panels on one axis of time, under one cursor.
"use strict";

// The marks of an axis of time, in seconds.
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800];
const NARROWEST_S = 0.1;
// A gap narrower than this many pixels is marked in its lane, but does not break the line.
const BREAK_PX = 2;
// A drag shorter than this many pixels is a click.
const DRAG_PX = 6;
// More lines than this down the page, one for each alarm, would hide the readings.
const MAX_MARKS = 20;

// Tells uPlot.join that a gap takes in the times at which only other lines have readings.
const EXPAND_NULLS = 2;

// The index of the last item that is at most `value`, or -1.
function lastAtMost(items, value, key = (item) => item) {
  let low = -1, high = items.length;
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    key(items[middle]) <= value ? (low = middle) : (high = middle);
  }
  return low;
}

function nearest(times, t) {
  const index = Math.max(0, lastAtMost(times, t));
  return times[index + 1] - t < t - times[index] ? index + 1 : index;
}

// A line as uPlot takes it, with a null inside each gap.
function withGaps({ t, values, gaps, resolution }) {
  const x = [], y = [], wide = gaps.filter(([from, to]) => to - from > resolution);
  if (!wide.length && t.length > 1) return { table: [t, values], lone: [] };
  let next = 0;
  t.forEach((time, index) => {
    for (; next < wide.length && (wide[next][0] + wide[next][1]) / 2 < time; next++) {
      if (!index || y.at(-1) === null) continue;
      x.push((x.at(-1) + time) / 2), y.push(null);
    }
    x.push(time), y.push(values[index]);
  });
  // A reading between two gaps has no line, so it gets a dot: its time, and the narrower of the gaps.
  const lone = x.flatMap((time, at) => (y[at] === null || y[at - 1] != null || y[at + 1] != null
    ? [] : [[time, 2 * Math.min(time - (x[at - 1] ?? -Infinity), (x[at + 1] ?? Infinity) - time)]]));
  return { table: [x, y], lone };
}

// What a line read at `t`: its latest reading, or where readings were thinned, the nearest and how far off.
function readingAt(line, t, unit) {
  const gap = line.gaps[lastAtMost(line.gaps, t - 1e-3, ([from]) => from)];
  const period = (line.t.at(-1) - line.t[0]) / line.t.length;
  if (t < line.t[0] - 1e-3 || t > line.t.at(-1) + 2 * period + 1e-3 || (gap && t < gap[1] - 1e-3)) return "–";
  if (!line.resolution) return quantity(line.values[Math.max(0, lastAtMost(line.t, t + 5e-4))], unit);
  const index = nearest(line.t, t), off = line.t[index] - t;
  return quantity(line.values[index], unit) + (Math.abs(off) < 0.005 ? "" : ` (${off > 0 ? "+" : ""}${off.toFixed(2)} s)`);
}

// A lane of the times at which any signal lacked readings that were due.
function gapLane(panels) {
  const spans = [], lines = panels.filter((panel) => panel.signal).flatMap((panel) => panel.lines.filter((line) => !line.dashed));
  const gaps = lines.flatMap(({ name, gaps }) => gaps.map(([from, to]) => ({ from, to, name }))).sort((a, b) => a.from - b.from);
  for (const { from, to, name } of gaps) {
    const last = spans.at(-1);
    if (from < last?.to) (last.to = Math.max(last.to, to)), last.names.add(name);
    else spans.push({ from, to, names: new Set([name]), kind: "stale" });
  }
  for (const span of spans) {
    span.label = `${+(span.to - span.from).toFixed(2)} s`;
    span.detail = span.names.size === lines.length ? "every channel" : [...span.names].join(", ");
  }
  return spans.length ? [{ name: "Gaps in the readings", spans }] : [];
}

class Timeline {
  constructor(root, figure, now) {
    Object.assign(this, { root, figure, now, cursor: null, chosen: null });
    this.whole = [figure.from, Math.max(figure.to, figure.from + NARROWEST_S)];
    this.view = this.whole;
    this.lanes = [...figure.lanes, ...gapLane(figure.panels)].map((lane) => this.addLane(lane));
    this.panels = figure.panels.map((panel) => this.addPanel(panel));
    this.line = element("div", "cursor");
    this.selection = element("div", "selection");
    this.line.hidden = this.selection.hidden = true;
    root.append(this.line, this.selection);
    this.listen();
    new ResizeObserver(() => root.isConnected && this.drawLanes()).observe(root);
    this.show(this.whole);
  }

  clock(t, digits) {
    if (this.figure.utc == null) return `${t.toFixed(digits)} s`;
    const rounded = Math.round((this.figure.utc + t) * 10 ** digits) * 10 ** (3 - digits);
    return new Date(rounded).toISOString().slice(11, digits ? 20 + digits : 19);
  }

  addLane(lane) {
    const box = element("section", "lane"), head = element("div", "head");
    const readout = element("output"), track = element("div", "track");
    readout.setAttribute("aria-live", "off");
    head.append(element("h3", "", lane.name), readout);
    box.append(head, track);
    this.root.append(box);
    // Spans that differ only in their reason are read apart, but drawn as one bar.
    const bars = [];
    for (const span of lane.spans) {
      const last = bars.at(-1);
      if (last?.to === span.from && last.kind === span.kind && last.label === span.label && !lane.alarms) last.to = span.to;
      else bars.push({ ...span });
    }
    return { ...lane, bars, box, readout, track };
  }

  addPanel(panel) {
    const broken = panel.lines.map(withGaps), data = uPlot.join(broken.map(({ table }) => table), broken.map(() => [0, EXPAND_NULLS]));
    const utc = this.figure.utc ?? 0, tagged = (line) => this.chosen?.tags.includes(line.tag);
    const axis = {
      space: 78, incrs: STEPS,
      splits: (_, __, from, to, step) => {
        const first = Math.ceil((from + utc) / step), count = Math.floor((to + utc) / step) - first + 1;
        return Array.from({ length: Math.max(0, count) }, (_, index) => (first + index) * step - utc);
      },
      values: (_, ticks, __, ___, step) => ticks.map((t) => {
        if (utc && step >= 21600) return new Date((utc + t) * 1000 + 500).toISOString().slice(5, 16).replace("T", " ");
        return this.clock(t, step < 0.1 ? 2 : step < 1 ? 1 : 0).slice(0, utc && step >= 60 ? 5 : undefined);
      }),
    };
    const series = (line, colour) => {
      const dots = (plot) => broken[panel.lines.indexOf(line)].lone
        .filter(([, gap]) => (gap * plot.width) / (this.view[1] - this.view[0]) > BREAK_PX)
        .map(([t]) => lastAtMost(data[0], t));
      return {
        gaps: (_, __, ___, ____, found) => found.filter(([from, to]) => to - from > BREAK_PX * uPlot.pxRatio),
        points: { show: false, size: 3, width: 0, fill: colour, filter: dots },
      };
    };
    // For the chosen alarm, the axis takes in what was expected and the healthy band, unless a line shows better.
    const reach = () => (panel.lines.some((line) => line.dashed) ? [] : panel.lines).filter(tagged).flatMap((line) => [this.chosen.expected[line.tag], ...(line.healthy ?? [])]);
    const hooks = { drawAxes: [(plot) => this.drawBands(plot, panel)], draw: [(plot) => this.drawMarks(plot, panel)] };
    const x = { axis, scale: { auto: false, range: () => this.view } };
    const made = makePlot(this.root, { ...panel, reach }, data, { height: 116, x, hooks, series });
    if (panel.lines.some((line) => line.resolution)) made.box.style.setProperty("--room", "11em");
    return { ...panel, ...made };
  }

  drawBands(plot, panel) {
    panel.lines.forEach((line, index) => {
      const series = plot.series[index + 1], { ctx, bbox } = plot;
      if (!line.healthy || !series.show || series.alpha < 1) return;
      const inside = (value) => Math.min(Math.max(plot.valToPos(value, "y", true), bbox.top), bbox.top + bbox.height);
      const [low, high] = line.healthy.map(inside);
      ctx.save();
      ctx.fillStyle = `${series.stroke()}1c`;
      ctx.fillRect(bbox.left, low, bbox.width, high - low);
      ctx.restore();
    });
  }

  drawMarks(plot, panel) {
    const shown = this.figure.alarms.filter(({ raised }) => raised >= this.view[0] && raised <= this.view[1]);
    for (const { raised, severity } of shown.slice(0, MAX_MARKS)) {
      rule(plot, [raised, null], [raised, null], { critical: "#e04a45", warning: "#d07f10", advisory: COLOURS[0] }[severity]);
    }
    panel.lines.forEach((line, index) => {
      const expected = this.chosen?.expected[line.tag];
      if (expected == null || panel.lines.some((other) => other.dashed && other.tag === line.tag)) return;
      const label = `${line.name} expected: ${quantity(+expected.toPrecision(4), panel.unit)}`;
      rule(plot, [this.chosen.since, expected], [null, expected], plot.series[index + 1].stroke(), label);
    });
  }

  drawLanes() {
    const [from, to] = this.view, pixels = this.root.clientWidth - GUTTER - MARGIN;
    const place = (t) => (Math.min(Math.max(t, from), to) - from) / (to - from);
    for (const { bars, track } of this.lanes) {
      const drawn = new Map();
      for (const span of bars) {
        if (span.to < from || span.from > to || span.kind === "off") continue;
        const left = place(span.from), right = place(span.to);
        // Of spans of one kind on the same pixels, one is enough.
        const key = `${span.kind} ${Math.round(left * pixels)} ${Math.round(right * pixels)}`;
        if (drawn.has(key)) continue;
        const fits = (right - left) * pixels > 6.5 * span.label.length + 8;
        const bar = element(span.alarm == null ? "span" : "button", span.kind, fits ? span.label : "");
        if (span.alarm != null) Object.assign(bar, { tabIndex: -1 }).dataset.alarm = span.alarm;
        bar.title = span.label;
        bar.style.cssText = `left: min(${left * 100}%, 100% - ${span.alarm == null ? 2 : 8}px); width: ${(right - left) * 100}%`;
        drawn.set(key, bar);
      }
      track.replaceChildren(...drawn.values());
    }
  }

  show([from, to]) {
    const [first, last] = this.whole, span = Math.min(Math.max(to - from, NARROWEST_S), last - first);
    const start = Math.min(Math.max((from + to - span) / 2, first), last - span);
    this.view = [start, start + span];
    this.root.dataset.view = JSON.stringify(this.view);
    for (const { plot } of this.panels) plot.setScale("x", { min: this.view[0], max: this.view[1] });
    this.drawLanes();
    this.read(this.cursor == null ? null : Math.min(Math.max(this.cursor, start), start + span));
  }

  // Lands on a moment, with enough round it to see what was usual, however long or sparse the recording.
  land(since, at) {
    const length = this.whole[1] - this.whole[0];
    const readings = Math.max(1, ...this.panels.flatMap(({ lines }) => lines.map((line) => line.t.length)));
    const began = Math.max(since, this.whole[0]);
    const span = Math.max(Math.min(0.4 * length, 60), Math.min(0.8 * length, Math.max(2 * (at - began), (60 * length) / readings)));
    const middle = Math.max((began + at) / 2, at - 0.4 * span);
    this.cursor = at;
    this.show([middle - span / 2, middle + span / 2]);
  }

  // Puts the lines behind an alarm first, and fades their neighbours. Null restores the order.
  bringUp(alarm) {
    this.chosen = alarm;
    this.root.className = alarm?.severity ?? "";
    const responsible = [];
    for (const panel of this.panels) {
      const tagged = panel.lines.map((line) => !!alarm?.tags.includes(line.tag));
      tagged.forEach((is, index) => (panel.plot.series[index + 1].alpha = is || !tagged.includes(true) ? 1 : 0.25));
      if (panel.box.classList.toggle("responsible", tagged.includes(true))) responsible.push(panel);
    }
    const rank = ({ lines }) => alarm.tags.findIndex((tag) => lines.some((line) => line.tag === tag));
    responsible.sort((a, b) => rank(a) - rank(b));
    const order = new Set([...this.lanes.filter((lane) => lane.alarms), ...responsible, ...this.lanes, ...this.panels]);
    this.root.prepend(...[...order].map(({ box }) => box));
  }

  read(t) {
    const [from, to] = this.view, shown = t != null;
    this.cursor = t;
    this.line.hidden = !shown;
    this.line.style.left = `calc(${GUTTER}px + (100% - ${GUTTER + MARGIN}px) * ${(t - from) / (to - from)})`;
    // --from and --to take seconds, so the cursor gives them beside UTC.
    const seconds = shown && this.figure.utc != null ? ` UTC (${t.toFixed(2)} s)` : "";
    this.now.value = shown ? this.clock(t, 2) + seconds : "";
    for (const { spans, readout, moments } of this.lanes) {
      const reach = moments ? (to - from) / 150 : 0;
      const here = shown ? spans.filter((span) => span.from - reach <= t + 1e-3 && t <= span.to + reach) : [];
      const words = ({ label, detail }) => label + (detail && !moments ? `: ${detail}` : "");
      readout.value = (moments ? here : here.slice(-1)).map(words).join(" · ");
    }
    for (const { lines, unit, readouts } of this.panels) {
      lines.forEach((line, index) => (readouts[index].value = shown ? readingAt(line, t, unit) : ""));
    }
  }

  press(key) {
    const [from, to] = this.view, span = to - from, middle = this.cursor ?? (from + to) / 2;
    const zoom = (factor) => this.show([middle - (middle - from) * factor, middle + (to - middle) * factor]);
    const pan = (share) => this.show([from + share * span, to + share * span]);
    const step = (sign) => {
      const t = Math.min(Math.max(middle + (sign * span) / 100, this.whole[0]), this.whole[1]);
      if (t < from || t > to) pan(sign / 4);
      this.read(t);
    };
    const action = {
      ArrowLeft: () => step(-1), ArrowRight: () => step(1), earlier: () => pan(-0.25), later: () => pan(0.25),
      "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), Escape: () => this.show(this.whole),
    }[key];
    action?.();
    return !!action;
  }

  // The time under a pointer. Over a panel, it is that of the panel's nearest reading, if one is close.
  timeAt({ clientX, target }, snap = false) {
    const [from, to] = this.view, { left, width } = this.root.getBoundingClientRect();
    const perPixel = (to - from) / (width - GUTTER - MARGIN);
    const t = Math.min(Math.max(from + (clientX - left - GUTTER) * perPixel, from), to);
    const lines = (snap && this.panels.find(({ box }) => box.contains(target))?.lines) || [];
    const close = lines.map((line) => line.t[nearest(line.t, t)]).filter((time) => time >= from && time <= to && Math.abs(time - t) < 8 * perPixel);
    return close.sort((a, b) => Math.abs(a - t) - Math.abs(b - t))[0] ?? t;
  }

  listen() {
    const { root, selection } = this;
    root.addEventListener("pointerdown", (down) => {
      this.read(this.timeAt(down, true));
      // A finger moves the cursor or scrolls the page. Only a mouse selects.
      if (down.pointerType !== "mouse" || down.button || down.target.closest(".head")) return;
      const left = root.getBoundingClientRect().left, done = new AbortController();
      const dragged = ({ clientX }) => Math.abs(clientX - down.clientX);
      addEventListener("pointermove", (move) => {
        selection.hidden = dragged(move) < DRAG_PX;
        selection.style.cssText = `left: ${Math.min(move.clientX, down.clientX) - left}px; width: ${dragged(move)}px`;
      }, { signal: done.signal });
      addEventListener("pointerup", (up) => {
        done.abort();
        selection.hidden = true;
        if (dragged(up) >= DRAG_PX) this.show([this.timeAt(down), this.timeAt(up)].sort((a, b) => a - b));
      }, { signal: done.signal });
    });
    root.addEventListener("pointermove", (move) => this.read(this.timeAt(move, true)));
    root.addEventListener("dblclick", ({ target }) => target.closest(".head") || this.show(this.whole));
    root.addEventListener("keydown", (event) => {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const key = (event.shiftKey && { ArrowLeft: "earlier", ArrowRight: "later" }[event.key]) || event.key;
      if (this.press(key)) event.preventDefault();
    });
  }
}
