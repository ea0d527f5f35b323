// system.findings of all servers, and their system.warnings.
import { badge, card, empty, grid, h, heading, link } from "./dom.js";
import { queryPage } from "./query.js";
import { everywhere, orNothing, view } from "./server.js";
import { coloured } from "./sql.js";

const TITLES = {
  nobody_may_merge: "Nobody may merge",
  holder_offline: "A part's only holder is offline",
  read_only: "A replica is read-only",
  lagging: "A replica lags",
  too_many_parts: "Too many parts",
  mirror_paused: "A PostgreSQL mirror is paused",
  ddl_waits: "ON CLUSTER waits for a host",
  batch_set_aside: "A batch was set aside",
};

// Every server sees the same ON CLUSTER queue, so one of them speaks for all: this one, if it can.
export async function loadFindings(where = "", values = {}) {
  const rows = await everywhere("kind, severity, database, table, subject, message, advice, cure",
    "findings", `${where} ORDER BY severity DESC, database, table, kind, slot, subject`, values);
  const shared = rows.filter((row) => row.kind === "ddl_waits");
  const speaker = (shared.find((row) => row.server === view.server) ?? shared[0])?.slot;
  return rows.filter((row) => row.kind !== "ddl_waits" || row.slot === speaker);
}

const isHere = ({ slot }) => !view.hosts.length || view.hosts[slot - 1]?.is_local;

// A cure may give up rows, so it is only ever put into the editor, and never run from here.
export function drawFinding(finding) {
  const { kind, severity, database, table, server, message, advice, cure } = finding;
  return h(`article.card.finding.${severity}`,
    h("div.row",
      h("h2", TITLES[kind] ?? kind),
      table && h("a", { href: link("table", database, table) }, `${database}.${table}`),
      badge(severity, `${severity} on ${server}`)),
    h("div", h("p", message), h("p.muted", advice)),
    h("div.cure", h("code", coloured(cure)), isHere(finding)
      ? h("button", { onclick: () => queryPage.edit(cure) }, "Open in the editor")
      : h("span.muted", `Run it on ${server}`)));
}

async function load() {
  const [findings, warnings] = await Promise.all([
    loadFindings(),
    everywhere("message", "warnings", "ORDER BY slot, message").catch(orNothing),
  ]);
  return { findings, warnings };
}

function draw({ findings, warnings }) {
  return [
    heading("Findings", "From ", h("code", "system.findings"), " of each server that answers"),
    ...findings.map(drawFinding),
    !findings.length && card(null, empty("Nothing needs attention.")),
    warnings.length > 0 && card("Warnings", grid([
      { title: "Server", cell: (row) => row.server },
      { title: "Message", cell: (row) => h("span.prose", row.message) },
    ], warnings)),
  ];
}

export const findingsPage = { load, draw, follows: true };
