// The cluster: each shard's replicas, and each table on each of them.
import { drawActivity, loadActivity } from "./activity.js";
import { badge, bytes, card, count, duration, empty, grid, h, heading, link, most, number, sum } from "./dom.js";
import { drawFinding, loadFindings } from "./findings.js";
import { everywhere, view } from "./server.js";

const FINDINGS_SHOWN = 2;
export const REPLICA_COLUMNS =
  "database, table, replica_name, is_leader, is_readonly, merge_policy, absolute_delay, queue_size";

async function load() {
  const [alive, replicas, tables, findings, activity] = await Promise.all([
    everywhere("dummy", "one", "ORDER BY slot"),
    everywhere(REPLICA_COLUMNS, "replicas", "ORDER BY slot, database, table"),
    everywhere("database, name AS table, engine, total_rows, total_bytes", "tables",
      "WHERE lower(database) NOT IN ('system', 'information_schema') ORDER BY database, table, slot"),
    loadFindings(),
    loadActivity(),
  ]);
  const hosts = view.hosts.length ? view.hosts : [{ shard_num: 1 }];
  const servers = hosts.map((host, i) => {
    const here = (row) => !view.hosts.length || row.slot == i + 1;
    return {
      ...host, name: alive.find(here)?.server, address: host.port ? `${host.host_name}:${host.port}` : "",
      replicas: replicas.filter(here), tables: tables.filter(here), findings: findings.filter(here),
    };
  });
  return { servers, replicas, tables, findings, activity };
}

function health({ name, replicas, findings }) {
  if (!name) return view.limit ? ["plain", "not asked"] : ["error", "unreachable"];
  if (replicas.some((replica) => replica.is_readonly)) return ["error", "read-only"];
  if (!findings.length) return ["good", "healthy"];
  const isBad = findings.some((finding) => finding.severity === "error");
  return [isBad ? "error" : "warning", count(findings.length, "finding")];
}

function drawServer(server) {
  const { name, address, replicas } = server;
  const fact = (term, value) => h("div", h("dt", term), h("dd", value));
  const led = sum(replicas, "is_leader");
  return h("div.server",
    h("div.row", h("strong", name ?? address), name && h("span.muted", address), badge(...health(server))),
    replicas.length > 0 && h("dl",
      fact("Leads", led ? count(led, "table") : "–"),
      fact("Policy", [...new Set(replicas.map((replica) => replica.merge_policy))].join(", ")),
      fact("Lag", duration(most(replicas, "absolute_delay"))),
      fact("Queue", number(sum(replicas, "queue_size")))));
}

function drawShards(servers) {
  const numbers = [...new Set(servers.map((server) => server.shard_num))];
  return h("div.shards", numbers.map((shard) => {
    const members = servers.filter((server) => server.shard_num === shard);
    const title = view.cluster
      ? [`Shard ${shard}`, h("span.muted", `weight ${members[0].shard_weight}`)] : "This server";
    return card(title, members.map(drawServer));
  }));
}

export function replicaBadges(replica) {
  return [
    replica.is_leader ? badge("accent", "leader") : null,
    replica.is_readonly ? badge("error", "read-only") : null,
    replica.absolute_delay > 0 && badge("warning", `${duration(replica.absolute_delay)} behind`),
  ];
}

const keyOf = (row) => JSON.stringify([row.database, row.table]);
const byTable = (rows) => new Map(rows.map((row) => [keyOf(row), row]));

function serverColumn(server) {
  const tables = byTable(server.tables), replicas = byTable(server.replicas);
  const cell = (row) => {
    const table = tables.get(keyOf(row)), replica = replicas.get(keyOf(row));
    if (!table) return h("span.muted", "absent");
    const size = table.total_rows === null ? h("span.muted", "present")
      : h("span", { title: bytes(table.total_bytes) }, count(table.total_rows, "row"));
    return h("div.row", size, replica && replicaBadges(replica));
  };
  return { title: server.name, cell };
}

function drawTables({ servers, tables }) {
  if (!tables.length) return empty("There are no tables yet.");
  const name = ({ database, table }) =>
    h("a", { href: link("table", database, table) }, h("span.muted", `${database}.`), table);
  return grid([
    { title: "Table", cell: name },
    { title: "Engine", cell: (row) => h("span.muted", row.engine) },
    ...servers.filter((server) => server.name).map(serverColumn),
  ], [...byTable(tables).values()]);
}

function drawTiles({ servers, replicas, tables, findings }) {
  const tile = (term, value, tone = "") => h(`div.card${tone && `.${tone}`}`, h("dt", term), h("dd", value));
  const answering = servers.filter((server) => server.name).length;
  const worst = findings.some((finding) => finding.severity === "error") ? "error" : "warning";
  return h("dl.tiles",
    tile("Servers that answer", `${answering} of ${servers.length}`, answering < servers.length && !view.limit ? "error" : ""),
    tile("Findings", number(findings.length), findings.length ? worst : ""),
    tile("Largest lag", duration(most(replicas, "absolute_delay"))),
    tile("Queued entries", number(sum(replicas, "queue_size"))),
    tile("Stored, with all copies", bytes(sum(tables, "total_bytes"))));
}

function draw(data) {
  const { servers, findings } = data;
  const hidden = findings.length - FINDINGS_SHOWN;
  const shards = new Set(servers.map((server) => server.shard_num)).size;
  return [
    heading(view.cluster || view.server, view.cluster && `${count(shards, "shard")}, ${count(servers.length, "server")}`),
    drawTiles(data),
    ...findings.slice(0, FINDINGS_SHOWN).map(drawFinding),
    hidden > 0 && h("p", h("a", { href: link("findings") }, count(hidden, "more finding"))),
    drawShards(servers),
    card("Tables", drawTables(data)),
    drawActivity(data.activity),
  ];
}

export const clusterPage = { load, draw, follows: true };
