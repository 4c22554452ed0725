import { refreshDisagreements, refreshTrend } from "./audit.js";
import { byId, element, note, percent, setBadge, setText } from "./dom.js";
import { LiveView } from "./live.js";
import { measureLayers, press, refreshVersions, showRecalibration } from "./model.js";
import { command, repeat } from "./requests.js";

const tiles = new Map(); // by stream name
const picture = new LiveView(byId("picture"));
let status = { streams: [] };
let view = null; // what the panels know of the chosen stream

const rate = (stream) => `${stream.fps.toFixed(1)} frames/s, ${stream.dropped_fps.toFixed(1)} dropped`;

function newTile(name) {
  const [canvas, badge, figures] = [element("canvas"), element("span", { class: "badge" }), element("small")];
  const link = { class: "tile", href: `#${new URLSearchParams({ stream: name })}` };
  const node = element("a", link, canvas, element("b", {}, name), figures, badge);
  return { node, badge, figures, live: new LiveView(canvas, name) };
}

function showTiles() {
  const names = status.streams.map((stream) => stream.name);
  if (JSON.stringify(names) !== JSON.stringify([...tiles.keys()])) {
    tiles.clear();
    for (const name of names) tiles.set(name, newTile(name));
    byId("streams").replaceChildren(...[...tiles.values()].map((tile) => tile.node));
  }
  byId("streams").hidden = names.length < 2;
  for (const stream of status.streams) {
    const tile = tiles.get(stream.name);
    const worry = stream.audit === "degraded" ? "degraded" : stream.advice && "overloaded";
    setBadge(tile.badge, (stream.state === "running" && worry) || stream.state);
    setText(tile.figures, rate(stream));
    tile.node.setAttribute("aria-current", stream.name === view.name);
    tile.live.canvas.classList.toggle("stopped", stream.state !== "running");
  }
}

function showStream(stream) {
  setText(byId("name"), stream.name);
  setBadge(byId("state"), stream.state);
  setText(byId("reason"), stream.reason || stream.advice || "");
  picture.canvas.classList.toggle("stopped", stream.state !== "running");
  const figures = {
    "Frames/s": stream.fps.toFixed(1),
    "Dropped/s": stream.dropped_fps.toFixed(1),
    "Dropped in all": stream.dropped.toLocaleString(),
    Latency: `${stream.latency_ms.total.toFixed(1)} ms`,
    ...(stream.reuse?.saved && { "Work saved": percent(stream.reuse.saved) }),
    Size: `${stream.width}×${stream.height}`,
    Reconnects: stream.reconnects,
    Errors: stream.errors,
  };
  const item = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
  byId("figures").replaceChildren(...Object.entries(figures).map(item));
  setBadge(byId("audit-state"), stream.audit);
  setText(byId("audit-reason"), stream.audit_reason);
  showRecalibration(view, stream.recalibration);
}

// A panel that cannot be filled says why.
async function fill(id, work) {
  const own = view;
  if (!own) return;
  try {
    await work(own);
  } catch (error) {
    if (own.isCurrent()) byId(id).replaceChildren(note(error.message));
  }
}

async function refreshPanels() {
  await fill("versions", refreshVersions);
  await fill("trend", refreshTrend);
  await fill("disagreements", refreshDisagreements);
}

function choose(name) {
  const chosen = { name, isCurrent: () => view === chosen };
  view = chosen;
  picture.show(name);
  for (const id of ["versions", "trend", "disagreements"]) byId(id).replaceChildren();
}

function show() {
  const wanted = new URLSearchParams(location.hash.slice(1)).get("stream");
  const stream = status.streams.find(({ name }) => name === wanted) ?? status.streams[0];
  document.querySelector("main").hidden = byId("streams").hidden = !stream;
  if (!stream) {
    view = null;
    return;
  }
  if (view?.name !== stream.name) choose(stream.name);
  showTiles();
  showStream(stream);
  const model = `${status.run} ${stream.model?.version}`;
  if (view.model === model) return;
  view.model = model;
  byId("profile").replaceChildren(note("Measuring takes one core for half a second."));
  refreshPanels();
}

function showTrouble(text) {
  setText(byId("trouble"), text);
  byId("trouble").hidden = !text;
}

async function refreshStatus() {
  try {
    status = await command("status");
  } catch (error) {
    document.body.classList.add("stale");
    showTrouble(`The daemon does not answer, so these figures are old. Trying again. (${error.message})`);
    return;
  }
  document.body.classList.remove("stale");
  const { load, streams, workers, reload_error, mqtt } = status;
  const troubles = [
    streams.length === 0 && "The configuration has no streams.",
    reload_error && `The last reload was refused: ${reload_error}`,
    mqtt?.connected === false && `No connection to the MQTT broker: ${mqtt.reason}`,
  ];
  showTrouble(troubles.filter(Boolean).join("\n"));
  const cores = `${load.busy_cores.toFixed(1)} of ${workers} cores`;
  setText(byId("load"), `${load.fps.toFixed(1)} frames/s · ${cores} · ${Math.round(load.resident_bytes / 2 ** 20)} MiB`);
  show();
}

async function refreshTiles() {
  for (const tile of [...tiles.values()]) await tile.live.refresh();
}

addEventListener("hashchange", show);
byId("hours").onchange = () => fill("trend", refreshTrend);
byId("measure").onclick = () => fill("profile", measureLayers);
byId("recalibrate").onclick = () => press(view, "recalibrate").then(refreshStatus);
byId("rollback").onclick = () => {
  if (confirm(`Put the previous model of "${view.name}" back?`)) press(view, "rollback").then(refreshStatus);
};
repeat(1000, refreshStatus);
repeat(5000, refreshPanels);
repeat(100, () => picture.refresh());
repeat(500, refreshTiles);
