// Building elements and formatting values. Text only ever becomes text nodes, never HTML.

// h("a.big", {href}, "text", child, [children]); null and false children are left out.
export function h(spec, ...contents) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (contents[0]?.constructor === Object) {
    const { style, ...properties } = contents.shift();
    Object.assign(element, properties);
    Object.assign(element.style, style);
  }
  element.append(...contents.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

export const heading = (title, ...notes) => h("div.title", h("h1", title), h("p.muted", notes));
export const card = (title, ...contents) => h("section.card", title && h("h2", title), contents);
export const badge = (tone, text) => h(`span.badge.${tone}`, text);
export const empty = (text) => h("p.empty", text);
export const failure = (error) => h("p.failure", { role: "alert" }, error.message);

// A column is {title, cell: (row) => contents, numeric}.
export function grid(columns, rows) {
  const kind = (column) => (column.numeric ? ".numeric" : "");
  const cells = (row) => columns.map((column) => h(`td${kind(column)}`, column.cell(row)));
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map((column) => h(`th${kind(column)}`, column.title)))),
    h("tbody", rows.map((row) => h("tr", cells(row))))));
}

export const link = (...steps) => "#/" + steps.map(encodeURIComponent).join("/");

// Where a span of [from, to] lies, as a style.
export function place(start, end, from, to) {
  const percent = (length) => `${(100 * length) / (to - from)}%`;
  return { left: percent(start - from), width: percent(end - start) };
}

// Five labels across a timeline.
export function axis(from, to, label) {
  const marks = [0, 1, 2, 3, 4].map((i) => h("span", label(from + ((to - from) * i) / 4)));
  return h("div.lane.axis", h("div"), h("div", marks));
}

export const number = (value) => Number(value).toLocaleString("en-US");
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value == 1 ? one : many}`;
export const sum = (rows, key) => rows.reduce((total, row) => total + Number(row[key]), 0);
export const most = (rows, key) => rows.reduce((top, row) => Math.max(top, Number(row[key])), 0);

export function bytes(value) {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(value, 1)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power];
  return `${(value / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

export function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"], [1, "s"], [1e-3, "ms"], [1e-6, "µs"]];
  const [size, unit] = units.find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Number((seconds / size).toPrecision(3))} ${unit}`;
}
