import { element, note, percent, shape, when } from "./dom.js";

const SERIES = { agreement: "all findings", published_agreement: "at the stream's thresholds" };
const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [150, 38, 8, 8, 20];
const SHORTEST_SPAN_MS = 600000;
const MOST_DOTS = 60;

// Agreement over time, with a dashed line wherever the model changed.
export function trendChart(periods, width) {
  const known = (key) => periods.filter((period) => typeof period[key] === "number");
  const values = Object.keys(SERIES).flatMap((key) => known(key).map((period) => period[key]));
  if (values.length === 0) return [note("No audited frame with a finding in this period.")];

  const end = Date.parse(periods.at(-1).time);
  const start = Math.min(Date.parse(periods[0].time), end - SHORTEST_SPAN_MS);
  const floor = Math.min(0.9, Math.floor(Math.min(...values) * 10) / 10);
  const x = (period) => LEFT + ((Date.parse(period.time) - start) / (end - start)) * (width - LEFT - RIGHT);
  const y = (value) => TOP + ((1 - value) / (1 - floor)) * (HEIGHT - TOP - BOTTOM);

  const chart = shape("svg", { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": "Agreement over time" });
  for (const level of [floor, (floor + 1) / 2, 1]) {
    chart.append(
      shape("line", { x1: LEFT, x2: width - RIGHT, y1: y(level), y2: y(level) }),
      shape("text", { x: LEFT - 5, y: y(level) + 4, "text-anchor": "end" }, `${Math.round(100 * level)}%`),
    );
  }
  chart.append(
    shape("text", { x: LEFT, y: HEIGHT - 3 }, when(start)),
    shape("text", { x: width - RIGHT, y: HEIGHT - 3, "text-anchor": "end" }, when(end)),
  );
  for (const period of periods.filter((period, i) => i > 0 && period.version !== periods[i - 1].version)) {
    const ends = { x1: x(period), x2: x(period), y1: TOP, y2: y(floor) };
    chart.append(shape("line", { class: "swap", ...ends }, shape("title", {}, `version ${period.version}`)));
  }
  for (const key of Object.keys(SERIES)) {
    const points = known(key);
    chart.append(shape("polyline", { class: key, points: points.map((p) => `${x(p)},${y(p[key])}`).join(" ") }));
    for (const period of points) {
      const tip = shape("title", {}, `${when(period.time)}: ${percent(period[key])} on ${period.frames} frames`);
      const radius = points.length > MOST_DOTS ? 1.5 : 3;
      chart.append(shape("circle", { class: key, cx: x(period), cy: y(period[key]), r: radius }, tip));
    }
  }
  const legend = Object.entries(SERIES).map(([key, text]) => element("span", { class: key }, `● ${text}`));
  return [chart, element("p", { class: "legend" }, ...legend)];
}
