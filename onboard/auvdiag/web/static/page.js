// Whatever comes from the vehicle reaches the page through textContent, and so stays text.

const STATE_EVERY_MS = 1000;
const FILES_EVERY_MS = 5000;
// A cut tether gives no error, only no answer.
const PATIENCE_MS = 3000;
// Longer than the server waits for a reload.
const ACTION_PATIENCE_MS = 30000;
const SEVERITIES = ["critical", "warning", "advisory"];
// The scale and unit of a part's estimate. Any other part gives a share of healthy thrust.
const UNITS = new Map([["battery", [1000, " mΩ"]], ["buoyancy", [100, "% of a thruster"]], ["depth", [100, " cm off"]]]);

const $ = (selector, within = document) => within.querySelector(selector);
const words = (label) => (label ?? "").replaceAll("_", " ");
const hasEnded = (alarm) => !alarm.holds;
const chosen = () => [...document.querySelectorAll("#recordings input:checked")];
let state = { status: null, parts: {}, outcome: { state: "idle", text: "" } };

function write(element, text, tone) {
  if (element.textContent !== text) element.textContent = text;
  if (tone) element.dataset.tone = tone;
}

function fill(row, texts) {
  for (const [name, text] of Object.entries(texts)) write($(`.${name}`, row), text ?? "");
}

// Rows are kept by key and changed in place, so that an update costs no click, tick or focus.
function list(selector, entries, update) {
  const parent = $(selector), template = $("template", parent), keys = new Set(entries.map(([key]) => key));
  const rows = new Map([...parent.querySelectorAll("[data-key]")].map((row) => [row.dataset.key, row]));
  for (const [key, row] of rows) if (!keys.has(key)) row.remove();
  let previous = template;
  for (const [key, item] of entries) {
    const row = rows.get(key) ?? template.content.firstElementChild.cloneNode(true);
    row.dataset.key = key;
    if (previous.nextElementSibling !== row) previous.after(row);
    update(row, item, key);
    previous = row;
  }
}

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const signal = AbortSignal.timeout(body ? ACTION_PATIENCE_MS : PATIENCE_MS);
  const response = await fetch(`api/${path}`, { signal, ...(body && post) });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

async function act(path, body) {
  write($("#refusal"), "");
  await ask(path, body).catch((error) => write($("#refusal"), `That failed: ${error.message}`));
  await Promise.all([refreshState(), refreshFiles()]);
}

function banner(alarms, streams) {
  const last = alarms.length ? " The alarms below are the last that were heard." : "";
  if (state.unreachable) return [`The vehicle does not answer, so nothing is known.${last}`, "critical"];
  if (state.silent) return [`The daemon is silent, so nothing is being watched.${last}`, "critical"];
  if (alarms.length) {
    const count = (number, one, many) => (number > 1 ? `${number} alarms ${many}` : number ? `1 alarm ${one}` : "");
    const ended = alarms.filter(hasEnded).length;
    const said = [
      count(alarms.length - ended, "stands.", "stand."),
      count(ended, "has ended, and is not acknowledged.", "have ended, and are not acknowledged."),
    ];
    return [said.join(" ").trim(), SEVERITIES.find((severity) => alarms.some((alarm) => alarm.severity === severity))];
  }
  if (streams.every((stream) => stream.state === "stale" || stream.age_s === null)) {
    return ["No data is coming from the vehicle.", "warning"];
  }
  const judges = streams.filter((stream) => stream.model);
  return ["No alarm stands.", judges.length && judges.every((stream) => stream.state === "ok") ? "ok" : "unknown"];
}

function estimate(name, part) {
  if (part.estimate == null) return "";
  const [scale, unit] = UNITS.get(name) ?? [100, "% thrust"];
  const spread = part.uncertainty == null ? "" : ` ± ${Math.round(part.uncertainty * scale)}`;
  return `${Math.round(part.estimate * scale)}${spread}${unit}`;
}

function showState() {
  const live = !state.silent && !state.unreachable, streams = state.status?.streams ?? {};
  // What is wrong now comes before what has ended.
  const rank = (alarm) => SEVERITIES.indexOf(alarm.severity) + (hasEnded(alarm) ? SEVERITIES.length : 0);
  const alarms = [...(state.status?.alarms ?? [])].sort((one, other) => rank(one) - rank(other));
  write($("#banner"), ...banner(alarms, Object.values(streams)));

  list("#alarms", alarms.map((alarm) => [alarm.id, alarm]), (row, alarm) => {
    row.dataset.tone = live ? alarm.severity : "unknown";
    fill(row, {
      severity: alarm.severity,
      headline: alarm.headline || words(alarm.label),
      note: [
        hasEnded(alarm) && "ended",
        alarm.returns && `came back ${alarm.returns > 1 ? `${alarm.returns} times` : "once"}`,
        alarm.shelved_until_s !== null && "shelved",
      ].filter(Boolean).join(", "),
      text: alarm.text.replace(alarm.advice, "").replace(`${alarm.headline}, since`, "Since"),
      advice: alarm.advice,
      ack: alarm.acknowledged ? "Acknowledged" : "Acknowledge",
    });
    const onclick = (reset) => () => act("ack", { id: alarm.id, reset });
    Object.assign($(".ack", row), { disabled: alarm.acknowledged || !live, onclick: onclick(false) });
    Object.assign($(".reset", row), { hidden: !alarm.acknowledged, disabled: !live, onclick: onclick(true) });
  });

  // A part does not look well while an alarm names it. The first in the list comes last, and wins.
  const parts = new Map(Object.entries(state.parts));
  for (const alarm of [...alarms].reverse()) {
    const label = alarm.label + (hasEnded(alarm) ? ", ended" : "");
    if (alarm.part) parts.set(alarm.part, { ...parts.get(alarm.part), state: "fault", label });
  }
  const verdict = (each) => (!live ? "unknown" : each.state === "fault" ? words(each.label) : each.state);
  list("#parts", [...parts], (row, part, name) => {
    row.dataset.tone = live ? part.state : "unknown";
    fill(row, { name, state: verdict(part), estimate: live ? estimate(name, part) : "" });
  });
  const judged = !live || Object.keys(state.parts).length;
  write($("#no-parts"), judged ? "" : "No model is judging the thrusters. Learn one from healthy dives, below.");
  list("#streams", Object.entries(streams), (row, stream, name) => {
    row.dataset.tone = live ? stream.state : "unknown";
    fill(row, { name, state: verdict(stream), model: stream.model ?? "checks only", reason: live ? stream.reason : "" });
  });

  write($("#outcome"), state.outcome.text, state.outcome.state === "done" ? "ok" : state.outcome.state);
  showChoice();
}

function showChoice() {
  $("#learn").disabled = !chosen().length || state.outcome.state === "learning";
  const alarmed = chosen().some((box) => box.dataset.alarm === "true");
  const hint = alarmed
    ? "You chose a dive with an alarm. If its fault was real, the model will take that fault for normal."
    : "Choose dives on which all was well, with the speeds and manoeuvres that you fly.";
  write($("#learn-hint"), hint);
  $("#learn-hint").className = alarmed ? "state" : "hint";
}

function showFiles({ recordings, baselines, in_use }) {
  // A file is marked only where an alarm began, but the fault is still there in the files that follow.
  const firstAlarms = new Map(recordings.filter((each) => each.alarm).map((each) => [each.run, each.number]));
  list("#recordings", recordings.map((each) => [each.name, each]), (row, each, name) => {
    const writing = each.run === state.status?.run && !state.silent && each.number === recordings[0].number;
    const alarmed = each.number >= firstAlarms.get(each.run);
    fill(row, {
      name,
      ended: writing ? "recording" : new Date(each.ended * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }),
      size: `${(each.size_bytes / 1e6).toFixed(1)} MB`,
      note: each.alarm ? "alarm" : alarmed ? "after an alarm" : "",
    });
    $("a", row).href = `recordings/${name}`;
    Object.assign($("input", row), { value: name, hidden: each.kind !== "nav", ariaLabel: `Learn from ${name}` });
    $("input", row).dataset.alarm = alarmed;
  });
  const names = [...new Set([...baselines, in_use, null])];
  list("#baselines", names.map((name) => [name ?? "", name]), (row, name) => {
    fill(row, { name: name ?? "None", use: name === in_use ? "In use" : "Use" });
    Object.assign($(".use", row), { disabled: name === in_use, onclick: () => act("use", { baseline: name }) });
  });
}

async function refreshState() {
  const learning = state.outcome.state === "learning";
  state = await ask("state").catch(() => ({ ...state, unreachable: true }));
  showState();
  if (learning && state.outcome.state !== "learning") refreshFiles();
}

async function refreshFiles() {
  const problem = await ask("files").then(showFiles, (error) => `The files cannot be listed: ${error.message}`);
  write($("#files-problem"), problem ?? "");
}

async function repeat(refresh, ms) {
  await refresh().finally(() => setTimeout(repeat, ms, refresh, ms));
}

$("#recordings").onchange = showChoice;
$("#learn").onclick = () => act("learn", { recordings: chosen().map((box) => box.value) });
await repeat(refreshState, STATE_EVERY_MS);
repeat(refreshFiles, FILES_EVERY_MS);
