// Asks the monitor for its state, and shows it. Everything from the monitor is set as text.
const POLL_MS = 200, GIVE_UP_MS = 4000, TREND_WINDOWS = 240;
const $ = (id) => document.getElementById(id);
let panel = null, run = "", version = 0, freshUntil = 0, answeredAt = -Infinity, shownStale = true;
let passNumber = 0, usUnits = location.hash === "#us";

const fixed = (value, digits, unit = "") => (value == null ? "–" : value.toFixed(digits) + unit);
const degrees = (celsius) => Math.round(usUnits ? celsius * 1.8 + 32 : celsius);
const degreeSign = () => (usUnits ? "°F" : "°C");
const isStale = () => performance.now() >= freshUntil;
const isUnanswered = () => performance.now() - answeredAt > 1000;

function say(id, text) {
  if ($(id).textContent !== (text ?? "")) $(id).textContent = text ?? "";
  $(id).hidden = !text;
}

function chip(id, [well, words]) {
  say(id, words);
  $(id).classList.toggle("bad", !well);
}

function show() {
  if (!panel) return;
  const stale = (shownStale = isStale() || panel.kind === "stale");
  const unreachable = stale && isUnanswered();
  let { kind, word, detail } = panel;
  if (stale && (unreachable || kind !== "stale")) {
    [kind, word, detail] = ["stale", "NO DATA", unreachable ? "The monitor does not answer." : "Waiting for the board."];
  }
  document.body.classList.toggle("stale", stale);
  document.body.classList.toggle("no-map", !map.bounds && !map.centre);
  $("advice").className = kind;
  say("word", word);
  say("detail", detail);
  for (const id of ["title", "simulated", "scale"]) say(id, panel[id]);
  say("problems", unreachable ? "" : panel.problems.join("\n"));
  chip("link", unreachable ? [false, "Monitor lost"] : panel.link);
  chip("fix", unreachable ? [false, ""] : panel.fix);
  say("map-note", stale ? "MAP NOT LIVE" : panel.fix[0] ? "" : "NO FIX: NOT MAPPING");
  say("pass", passNumber && !stale ? `Pass ${passNumber} of ${panel.target_passes}` : "");
  showFigures(stale ? {} : panel.result, stale ? null : panel.surface_c);
  showLayer(map.layer ?? (panel.scale ? "level" : "passes"));
  drawMap($("map"), panel.drum_width_m);
  drawTrend(...panel.trend);
}

function showFigures(result, surfaceC) {
  say("percent", fixed(result.percent, 1, " %"));
  say("interval", result.percent == null ? "compaction" : `${fixed(result.percent_low, 1)} to ${fixed(result.percent_high, 1)}`);
  say("cmv", fixed(result.cmv, 1));
  say("frequency", fixed(result.frequency_hz, 1));
  say("surface", surfaceC === null ? "–" : `${degrees(surfaceC)}°`);
  const cold = surfaceC !== null && panel.cold;
  say("surface-label", `${cold ? "COLD" : "mat"} ${degreeSign()}`);
  $("mat").classList.toggle("bad", cold);
}

function temperatureLabel(rows, index) {
  if (index === 0) return "unknown";
  const low = degrees(rows[index][0]), high = rows[index + 1] && degrees(rows[index + 1][0]);
  if (index === 1) return `cold <${high}`;
  return high ? `${low}-${high}` : `>${low} ${degreeSign()}`;
}

function showLayer(layer) {
  const rows = panel.legends[layer], key = JSON.stringify([rows, usUnits]);
  setPalette(layer, rows);
  if ($("legend").dataset.key === key) return;
  $("legend").dataset.key = key;
  for (const button of document.querySelectorAll("nav button")) {
    button.setAttribute("aria-pressed", button.dataset.layer === layer);
  }
  $("legend").replaceChildren(...rows.map(([, , colour, label], index) => {
    const item = document.createElement("li"), swatch = document.createElement("i");
    swatch.style.background = colour;
    item.append(swatch, label ?? temperatureLabel(rows, index));
    return item;
  }));
}

function drawTrend(name, values, low, high) {
  const [pen, width, height, rem] = surface($("trend")), left = 2.2 * rem, top = 1.5 * rem;
  const y = (value) => top + (height - top - 0.5 * rem) * Math.min(Math.max((high - value) / (high - low), 0), 1);
  const marks = panel.target ? [low, panel.target[0]] : [low, high];
  if (panel.target) {
    const upper = y(panel.target[1] ?? high);
    pen.fillStyle = "#b5d9f2";
    pen.fillRect(left, upper, width, y(panel.target[0]) - upper);
  }
  pen.fillStyle = "#000";
  pen.textBaseline = "middle";
  pen.fillText(`${name}, last minute${panel.target ? " (blue: target)" : ""}`, left, 0.8 * rem);
  for (const mark of marks) pen.fillText(mark, 0.2 * rem, y(mark), 1.8 * rem);
  pen.beginPath();
  values.forEach((value, index) => {
    if (value === null) return;
    const x = width - rem / 2 - ((width - left - rem / 2) * (values.length - index)) / TREND_WINDOWS;
    if (values[index - 1] == null) pen.moveTo(x, y(value));
    pen.lineTo(x, y(value));
  });
  Object.assign(pen, { lineWidth: 4, lineJoin: "round", lineCap: "round" }).stroke();
}

// Returns whether more tiles are waiting.
async function ask() {
  const askedAt = performance.now(), abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), GIVE_UP_MS);
  const state = await fetch(`state?run=${run}&since=${version}`, { signal: abort.signal })
    .then((answer) => answer.json())
    .catch(() => null);
  clearTimeout(timer);
  if (!state) return false;
  if (state.run !== run) forgetTiles();
  ({ run, version } = state);
  panel = state.panel ?? panel;
  // From when we asked, since the answer may have been long on its way.
  freshUntil = askedAt + 1000 * state.fresh_s;
  answeredAt = performance.now();
  takeTiles(state.tiles);
  takeDrum(state.drum);
  passNumber = state.drum && state.pass;
  return state.more;
}

async function poll() {
  let more = false;
  try {
    more = await ask();
    show();
  } finally {
    setTimeout(poll, more ? 0 : POLL_MS);
  }
}

function on(element, change) {
  element.addEventListener("click", () => {
    change();
    $("whole").setAttribute("aria-pressed", map.whole);
    show();
  });
}

const zoom = (factor) => Object.assign(map, { whole: false, spanM: Math.min(Math.max(map.spanM * factor, 6), 768) });
for (const button of document.querySelectorAll("nav button")) on(button, () => (map.layer = button.dataset.layer));
on($("nearer"), () => zoom(0.5));
on($("farther"), () => zoom(2));
on($("whole"), () => (map.whole = !map.whole));
on($("units"), () => history.replaceState(null, "", (usUnits = !usUnits) ? "#us" : "#"));
addEventListener("resize", show);
setInterval(() => isStale() && (!shownStale || isUnanswered()) && show(), 100);
poll();
