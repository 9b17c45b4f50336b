// Brings a mission's page to life: its timeline, and the evidence for the alarm that is chosen.
"use strict";

// The reverse of `packed_figure` in panels.py.
async function unpack(text) {
  const binary = atob(text), packed = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) packed[index] = binary.charCodeAt(index);
  const buffer = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
  const size = new DataView(buffer).getUint32(0, true);
  const figure = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
  const planes = new Uint8Array(buffer, 4 + size), count = planes.length / 4;
  const bytes = new Uint8Array(planes.length), words = new Uint32Array(bytes.buffer);
  for (let plane = 0; plane < 4; plane++) {
    for (let at = 0; at < count; at++) bytes[4 * at + plane] = planes[plane * count + at];
  }
  let start = 0;
  for (const line of figure.panels.flatMap((panel) => panel.lines)) {
    let ms = 0, last = -1;
    // Readings that arrived together are set a microsecond apart, so that each is drawn.
    line.t = new Float64Array(words.subarray(start, start + line.count)).map((step) => (last = Math.max((ms += step) / 1000, last + 1e-6)));
    line.values = new Float32Array(words.buffer, 4 * (start + line.count), line.count);
    start += 2 * line.count;
  }
  return figure;
}

function drawSpectrum(card, title, lines, step, options) {
  const hz = lines[0].values.map((_, bin) => bin * step);
  lines.forEach((line, index) => (line.colour = COLOURS[index ? 2 : 3]));
  const read = ({ cursor: { idx } }) => readouts.forEach((readout, index) => {
    readout.value = idx == null ? "" : `${quantity(lines[index].values[idx], "g")} at ${Math.round(hz[idx])} Hz`;
  });
  const { box, readouts } = makePlot(card, { title, unit: "g", lines, span: [0, 0] }, [hz, ...lines.map((line) => line.values)], {
    height: 150, ...options, hooks: { ...options.hooks, setCursor: [read] },
    x: { axis: { space: 70, grid: { show: false }, values: (_, ticks) => ticks.map((tick) => (tick < 1000 ? `${tick} Hz` : `${tick / 1000} kHz`)) } },
  });
  box.style.setProperty("--room", "10.5em");
}

function drawSpectra(card) {
  const script = card.querySelector(".spectrum");
  if (!script) return;
  const { step_hz: step, shaft_hz: shaft, orders, whole } = JSON.parse(script.textContent);
  script.remove();
  const drawOrders = (plot) => {
    for (let order = 1; order * shaft < plot.scales.x.max; order++) {
      rule(plot, [order * shaft, null], [order * shaft, null], GREY, plot.width > 500 || order % 2 ? `${order}×` : "");
    }
  };
  if (shaft) drawSpectrum(card, `Orders of the shaft's ${Math.round(shaft * 60)} r/min`, orders, step, { hooks: { drawAxes: [drawOrders] } });
  drawSpectrum(card, "Whole spectrum", whole, step, { y: { distr: 3, range: (_, low, high) => uPlot.rangeLog(low, high, 10, false) } });
}

async function openMission(page) {
  const root = page.querySelector("#timeline"), cards = [...page.querySelectorAll(".evidence")];
  const figure = await unpack(page.querySelector("#figure").textContent);
  if (!root.isConnected) return;
  const timeline = new Timeline(root, figure, page.querySelector("#now"));
  const showCard = (chosen) => {
    cards.forEach((card, index) => (card.hidden = index !== chosen));
    if (cards[chosen]) drawSpectra(cards[chosen]);
  };
  if (cards[0]?.querySelector("table, .spectrum")) showCard(0);
  page.onclick = ({ target }) => {
    const { alarm, seconds, key } = target.closest("[data-alarm], [data-seconds], [data-key]")?.dataset ?? {};
    if (key) timeline.press(key);
    if (!alarm && !seconds) return;
    const chosen = figure.alarms[alarm] ?? null;
    showCard(Number(alarm));
    timeline.bringUp(chosen);
    timeline.land(chosen?.since ?? Number(seconds), chosen?.raised ?? Number(seconds));
    root.focus({ preventScroll: true });
    page.querySelector("#explorer").scrollIntoView();
  };
  root.dataset.ready = "";
}

if (!document.getElementById("overview")) openMission(document.getElementById("mission"));
