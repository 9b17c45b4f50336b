// The list of recordings, which sorts, filters and opens each one's mission; and a season's figures.
"use strict";

function listRecordings(table, filter) {
  const rows = [...table.tBodies[0].rows], headings = [...table.tHead.rows[0].cells];
  const words = new Intl.Collator(undefined, { numeric: true });
  // The sort and the filter are kept with the page's place in the history, so they outlast a reload too.
  const state = { column: null, sign: 1, filter: "", ...history.state };
  const compare = (one, other) => {
    const [a, b] = [one, other].map((row) => row.cells[state.column]);
    if (a.dataset.number === undefined) return state.sign * words.compare(a.dataset.sort ?? a.textContent.trim(), b.dataset.sort ?? b.textContent.trim());
    // Rows with no number come last either way.
    return !a.dataset.number - !b.dataset.number || state.sign * (a.dataset.number - b.dataset.number);
  };
  const apply = () => {
    const wanted = state.filter.toLowerCase().split(/\s+/);
    for (const row of rows) {
      const text = [...row.cells].slice(0, 4).map((cell) => cell.textContent).join(" ").toLowerCase();
      row.hidden = !wanted.every((word) => text.includes(word));
    }
    document.getElementById("shown").value = state.filter && `${rows.filter((row) => !row.hidden).length} of ${rows.length}`;
    headings.forEach((heading, column) => (heading.ariaSort = column !== state.column ? null : state.sign > 0 ? "ascending" : "descending"));
    if (state.column !== null) table.tBodies[0].append(...[...rows].sort(compare));
  };
  const change = (changes) => {
    history.replaceState(Object.assign(state, changes), "");
    apply();
  };
  headings.forEach((heading, column) => heading.addEventListener("click", () => change({ column, sign: column === state.column ? -state.sign : 1 })));
  filter.addEventListener("input", () => change({ filter: filter.value }));
  for (const row of rows) {
    row.addEventListener("click", ({ target }) => target.closest("a") || !getSelection().isCollapsed || row.querySelector("a")?.click());
  }
  filter.value = state.filter;
  apply();
}

function followLinks(overview, mission, back) {
  const title = document.title;
  let scrolled = 0;
  const route = () => {
    const template = document.getElementById(`html-${location.hash.slice(1)}`);
    if (!overview.hidden) scrolled = scrollY;
    overview.hidden = !!template;
    mission.hidden = back.hidden = !template;
    mission.replaceChildren(template?.content.cloneNode(true) ?? "");
    document.title = template ? mission.querySelector(".path").textContent : title;
    scrollTo(0, template ? 0 : scrolled);
    if (template) openMission(mission);
  };
  history.scrollRestoration = "manual";
  addEventListener("hashchange", route);
  route();
}

function drawSeason(root, { dives, panels }) {
  const numbers = dives.map((_, index) => index + 1), now = document.getElementById("now");
  let chosen = dives.length - 1;
  const read = (index) => {
    if (index == null) return;
    chosen = Math.min(Math.max(index, 0), dives.length - 1);
    now.value = dives[chosen];
    for (const { lines, unit, readouts, plot } of drawn) {
      lines.forEach((line, place) => (readouts[place].value = quantity(line.values[chosen], unit)));
      plot.setCursor({ left: plot.valToPos(chosen + 1, "x"), top: 0 }, false);
    }
  };
  const drawn = panels.map((panel) => {
    const drawChanges = (plot) => panel.lines.forEach(({ changed }, index) => {
      if (changed) rule(plot, [changed - 0.5, null], [changed - 0.5, null], plot.series[index + 1].stroke());
    });
    const made = makePlot(root, panel, [numbers, ...panel.lines.map((line) => line.values)], {
      height: 160, hooks: { setCursor: [(plot) => read(plot.cursor.idx)], draw: [drawChanges] },
      x: { scale: { range: [0.5, dives.length + 0.5] }, axis: { incrs: [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000] } },
      series: (line, colour) => ({ width: line.changed ? 2.5 : 1, spanGaps: true, points: { show: true, size: dives.length > 40 ? 3 : 5, fill: colour } }),
    });
    made.plot.over.addEventListener("pointerdown", ({ offsetX }) => read(made.plot.posToIdx(offsetX)));
    made.box.style.setProperty("--room", "3.5em");
    return { ...panel, ...made };
  });
  root.addEventListener("keydown", ({ key }) => read({ ArrowLeft: chosen - 1, ArrowRight: chosen + 1 }[key]));
  queueMicrotask(() => read(chosen));
}

if (document.getElementById("overview")) {
  const byId = (id) => document.getElementById(id);
  listRecordings(byId("recordings"), byId("filter"));
  if (byId("season")) drawSeason(byId("season"), JSON.parse(byId("season-panels").textContent));
  followLinks(byId("overview"), byId("mission"), byId("back"));
}
