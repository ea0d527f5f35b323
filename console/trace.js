// One trace as a timeline: a bar for each span, under its parent, coloured by server.
import { axis, card, count, duration, empty, h, heading, place } from "./dom.js";
import { everywhere, orNothing, send, OWN_MARK } from "./server.js";
import { coloured } from "./sql.js";

const MOST_SPANS = 2000, COLOURS = 6;
let flushedFor; // each flush makes parts, so a trace gets only one

// Ids are read as text, because JavaScript's numbers have only 53 bits.
async function load(trace) {
  if (flushedFor !== trace) await send(`${OWN_MARK} SYSTEM FLUSH LOGS`).catch(orNothing);
  flushedFor = trace;
  const spans = await everywhere(
    "toString(span_id) AS id, toString(parent_span_id) AS parent, operation_name, " +
    "start_time_us AS start, finish_time_us AS finish, status_message, attribute",
    "opentelemetry_span_log", `WHERE trace_id = {trace:UUID} ORDER BY start, id LIMIT ${MOST_SPANS}`, { trace });
  return { trace, spans };
}

// Parents first, each with its depth. A span whose parent is not known is a root.
function inTreeOrder(spans) {
  const children = new Map(spans.map((span) => [span.id, []])), roots = [];
  for (const span of spans) (children.get(span.parent) ?? roots).push(span);
  const walk = (span, depth) =>
    [{ ...span, depth }, ...children.get(span.id).splice(0).flatMap((child) => walk(child, depth + 1))];
  return roots.flatMap((root) => walk(root, 0));
}

function drawSpan(span, colour, from, to) {
  const facts = Object.entries({ ...span.attribute, ...(span.status_message && { error: span.status_message }) });
  return h("details.span",
    h("summary.lane",
      h("div.label.row", { style: { paddingLeft: `${Math.min(span.depth, 10) * 14}px` } },
        h(span.status_message ? "strong.bad" : "strong", span.operation_name),
        h("span.muted", span.server),
        h("span.muted.end", duration((span.finish - span.start) / 1e6))),
      h("div.track", h("div", h(`div.bar.${colour}`, { style: place(span.start, span.finish, from, to) })))),
    h("dl", facts.map(([name, value]) => h("div", h("dt", name), h("dd", h("code", value))))));
}

function draw({ trace, spans }) {
  const waiting = "Servers write their spans down every few seconds; this page keeps looking.";
  if (!spans.length) return [heading("Trace", h("code", trace)), card(null, empty(`No spans yet. ${waiting}`))];
  const servers = [...new Set(spans.map((span) => span.server))], ordered = inTreeOrder(spans);
  const colourOf = (server) => `colour-${servers.indexOf(server) % COLOURS}`;
  const from = Number(spans[0].start), to = Math.max(from + 1, ...spans.map((span) => span.finish));
  const statement = ordered[0]?.attribute["db.statement"];
  return [
    heading("Trace", h("code", trace),
      ` · ${duration((to - from) / 1e6)} · ${count(spans.length, "span")} on ${count(servers.length, "server")}`),
    statement && card(null, h("pre", coloured(statement))),
    card(["Timeline", h("span.legend", servers.map((server) => h("span", h(`i.${colourOf(server)}`), server)))],
      ordered.map((span) => drawSpan(span, colourOf(span.server), from, to)),
      axis(from, to, (time) => duration((time - from) / 1e6))),
    h("p.muted", `Each bar is by its own server's clock. ${waiting}`),
  ];
}

export const tracePage = { load, draw, follows: true, section: "query" };
