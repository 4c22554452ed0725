import { byId, element, note, when } from "./dom.js";
import { Drawing, describe } from "./drawing.js";
import { command } from "./requests.js";
import { trendChart } from "./trend.js";

const SHOWN_DISAGREEMENTS = 3;

export async function refreshTrend(view) {
  const { trend } = await command("audit", { stream: view.name, hours: Number(byId("hours").value) });
  if (view.isCurrent()) byId("trend").replaceChildren(...trendChart(trend, byId("trend").clientWidth));
}

async function loadPair(view, frame) {
  const { jpeg } = await command("disagreement", { stream: view.name, id: frame.id });
  const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt(0))]));
  const sides = Object.entries({ Served: frame.served, FP32: frame.reference }).map(([title, labels]) => {
    const canvas = element("canvas");
    const caption = element("figcaption", {}, `${title}: ${labels.map(describe).join(", ") || "nothing"}`);
    return { figure: element("figure", {}, canvas, caption), canvas, labels };
  });
  const heading = element("small", {}, `${when(frame.time)}, frame ${frame.frame}`);
  return {
    node: element("div", { class: "pair" }, heading, ...sides.map((side) => side.figure)),
    draw: () => sides.forEach(({ canvas, labels }) => new Drawing(canvas, bitmap, frame.region).labels(labels)),
  };
}

// A frame is fetched once, and kept in `view.pairs` while it is shown.
export async function refreshDisagreements(view) {
  const { frames } = await command("disagreements", { stream: view.name });
  const pairs = new Map();
  for (const frame of frames.sort((a, b) => b.id - a.id).slice(0, SHOWN_DISAGREEMENTS)) {
    const key = `${frame.id} ${frame.time}`;
    // Newer frames may have pushed it out of the daemon's memory meanwhile.
    const pair = view.pairs?.get(key) ?? (await loadPair(view, frame).catch(() => null));
    if (pair) pairs.set(key, pair);
  }
  if (frames.length > 0 && pairs.size === 0) return;
  view.pairs = pairs;
  if (!view.isCurrent()) return;
  const nodes = [...pairs.values()].map((pair) => pair.node);
  byId("disagreements").replaceChildren(...(nodes.length ? nodes : [note("No such frame has been seen since the daemon started.")]));
  for (const pair of pairs.values()) pair.draw();
}
