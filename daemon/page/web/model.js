import { byId, element, note, percent, setText, table, when } from "./dom.js";
import { command, post } from "./requests.js";

export async function refreshVersions(view) {
  const { running, configured, history, can_roll_back } = await command("versions", { stream: view.name });
  if (!view.isCurrent()) return;
  const row = (version, origin) => [
    version,
    origin,
    version === running.version
      ? element("span", { class: "badge", "data-state": "running" }, `running, ${running.precision}`)
      : "",
  ];
  const rows = history.map((swap) => row(swap.version, `recalibrated ${when(swap.time)}`));
  rows.push(row(configured.version, `${configured.name}, as configured`));
  byId("versions").replaceChildren(table(["Version", "Origin", ""], rows));
  view.canRollBack = can_roll_back;
}

// The daemon's latest recalibration, unless a button's own answer is newer than that.
export function showRecalibration(view, recalibration = {}) {
  const { id, state, text = "", progress } = recalibration;
  if (view.recalibration !== `${id} ${state}`) view.answer = "";
  view.recalibration = `${id} ${state}`;
  const isBusy = view.isAsking || state === "waiting" || state === "running";
  byId("recalibrate").disabled = isBusy;
  byId("rollback").disabled = isBusy || !view.canRollBack;
  const bar = byId("progress");
  bar.hidden = !isBusy;
  if (isBusy && progress?.total) bar.value = progress.done / progress.total;
  else bar.removeAttribute("value");
  const step = progress?.total ? `${progress.stage}: ${progress.done} of ${progress.total}` : progress?.stage;
  setText(byId("outcome"), view.answer || (isBusy && step) || text);
}

export async function press(view, name) {
  view.isAsking = byId("recalibrate").disabled = byId("rollback").disabled = true;
  try {
    const { text } = await command(name, { stream: view.name });
    view.answer = name === "rollback" ? text : "";
  } catch (error) {
    view.answer = error.message;
  }
  view.isAsking = false;
}

function layerRow(layer, totalMs, longestMs) {
  const fill = element("div");
  fill.style.width = percent(layer.ms / longestMs);
  const reason = layer.conversion_reason && ` (${layer.conversion_reason})`;
  return [
    [layer.operation, element("small", {}, layer.name + reason)],
    layer.precision,
    layer.ms.toFixed(3),
    [percent(layer.ms / totalMs), element("div", { class: "bar" }, fill)],
  ];
}

export async function measureLayers(view) {
  byId("profile").replaceChildren(note("Measuring…"));
  const { layers } = await (await post("profile", { stream: view.name })).json();
  if (!view.isCurrent()) return;
  layers.sort((a, b) => b.ms - a.ms);
  const sum = (key) => layers.reduce((total, layer) => total + layer[key], 0);
  const totalMs = sum("ms");
  const rate = (sum("multiplications") / totalMs / 1e6).toFixed(0);
  byId("profile").replaceChildren(
    note(`${layers.length} steps, ${totalMs.toFixed(2)} ms on one core without reuse, ${rate} GMAC/s`),
    table(["Layer", "In", "ms", "Share"], layers.map((layer) => layerRow(layer, totalMs, layers[0].ms))),
  );
}
