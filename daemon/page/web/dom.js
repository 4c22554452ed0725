// Strings only ever become text nodes. The page's security policy forbids parsing one as markup.

export const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const element = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const shape = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const note = (text) => element("p", { class: "note" }, text);

export function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  return element("table", {}, row("th", headings), ...rows.map((cells) => row("td", cells)));
}

// Leaves unchanged text alone, so that it stays selected and is not read out again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export function setBadge(node, state) {
  node.dataset.state = state;
  setText(node, state.replaceAll("_", " "));
}

export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export const when = (time) =>
  new Date(time).toLocaleString([], { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" });
