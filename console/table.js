// One table: the life of its parts on each replica, and what its queues wait for.
import { REPLICA_COLUMNS, replicaBadges } from "./cluster.js";
import { axis, badge, bytes, card, count, empty, failure, grid, h, heading, number, place } from "./dom.js";
import { drawFinding, loadFindings } from "./findings.js";
import { everywhere } from "./server.js";

const EVENTS_PER_LANE = 400, QUEUE_ROWS = 200;
const DAY_MS = 86400000, LANE_PX = 72, THICKEST_BAR_PX = 12;
const ORIGINS = { NewPart: "inserted", MergeParts: "merged", MutatePart: "merged", DownloadPart: "downloaded" };
const HERE = "WHERE database = {database:String} AND table = {table:String}";

async function load(database, table) {
  const name = { database, table };
  const [copies, replicas, active, events, queue, findings] = await Promise.all([
    everywhere("engine, name AS table", "tables", `${HERE} ORDER BY slot`, name),
    everywhere(REPLICA_COLUMNS, "replicas", `${HERE} ORDER BY slot`, name),
    everywhere("count() AS parts, sum(rows) AS row_count, sum(bytes_on_disk) AS size", "parts",
      `${HERE} AND active GROUP BY slot, server ORDER BY slot`, name),
    everywhere("event_type, part_name, rows, size_in_bytes, source_replica, " +
      "toUnixTimestamp64Milli(event_time_microseconds) AS time", "part_log",
    `${HERE} AND error = 0 AND event_type IN ('RemovePart', '${Object.keys(ORIGINS).join("', '")}')
       ORDER BY event_time_microseconds DESC, slot, part_name LIMIT ${EVENTS_PER_LANE} BY slot`, name)
      .catch((error) => ({ message: error.message })),
    everywhere("type, new_part_name, num_tries, is_currently_executing, postpone_reason, last_exception",
      "replication_queue", `${HERE} ORDER BY slot, node_name, new_part_name LIMIT ${QUEUE_ROWS}`, name),
    loadFindings(HERE, name),
  ]);
  return { database, table, copies, replicas, active, events, queue, findings };
}

function blocksOf(name) {
  const [, partition, first, last] = name.match(/^(.*?)_(\d+)_(\d+)_\d+(_\d+)?$/) ?? [];
  return { partition, first: Number(first), last: Number(last) };
}

// A part lives from its event until it is removed, or another covers its blocks.
function livesOf(events) {
  const lives = [];
  for (const event of [...events].reverse()) {
    const part = { ...event, ...blocksOf(event.part_name), start: Number(event.time) };
    const isRemoval = event.event_type === "RemovePart";
    for (const old of lives) {
      const isCovered = old.partition === part.partition && old.first >= part.first && old.last <= part.last;
      if (isRemoval ? old.part_name === part.part_name : isCovered) old.end ??= part.start;
    }
    if (!isRemoval) lives.push(part);
  }
  return lives;
}

// Gives each life the first level that is free, and returns how many levels that takes.
function stack(lives, gap) {
  const freeFrom = [];
  for (const life of lives) {
    life.level = freeFrom.findIndex((time) => time <= life.start);
    if (life.level < 0) life.level = freeFrom.length;
    freeFrom[life.level] = (life.end ?? Infinity) + gap;
  }
  return Math.max(freeFrom.length, 1);
}

function drawLives(lives, from, to) {
  const levels = stack(lives, (to - from) / 150), step = Math.min(THICKEST_BAR_PX, LANE_PX / levels);
  const bars = lives.map((life) => {
    const origin = ORIGINS[life.event_type], source = life.source_replica && ` from ${life.source_replica}`;
    const size = { top: `${life.level * step}px`, height: `${Math.max(step * 0.75, 1)}px` };
    return h(`div.bar.${origin}`, {
      title: `${life.part_name}: ${origin}${source}, ${count(life.rows, "row")}, ${bytes(life.size_in_bytes)}`,
      style: { ...place(life.start, life.end ?? to, from, to), ...size },
    });
  });
  return h("div.track", h("div", { style: { height: `${levels * step}px` } }, bars));
}

function drawLabel(copy, { replicas, active }) {
  const here = (row) => row.slot === copy.slot;
  const replica = replicas.find(here), { parts = 0, row_count = 0, size = 0 } = active.find(here) ?? {};
  return h("div.label",
    h("div.row", h("strong", copy.server), replica && [badge("plain", replica.merge_policy), replicaBadges(replica)]),
    h("div.muted", `${count(parts, "part")} · ${count(row_count, "row")} · ${bytes(size)}`));
}

// The axis ends soon after the last change, so that a quiet table's history stays readable.
function drawTimeline(data) {
  if (data.events.message) return failure(data.events);
  const lanes = data.copies.map((copy) => livesOf(data.events.filter((row) => row.slot === copy.slot)));
  const times = lanes.flat().map((life) => life.start);
  if (!times.length) return empty("system.part_log has nothing about this table yet.");
  const from = Math.min(...times), last = Math.max(...times);
  const to = last + Math.max((last - from) / 12, 100);
  const detail = to - from > DAY_MS ? { month: "short", day: "numeric" }
    : { second: "2-digit", fractionalSecondDigits: to - from < 10000 ? 3 : undefined };
  const clock = (time) => new Date(time).toLocaleString("en-GB", { hour: "2-digit", minute: "2-digit", ...detail });
  return [
    data.copies.map((copy, i) => h("div.lane", drawLabel(copy, data), drawLives(lanes[i], from, to))),
    axis(from, to, clock),
  ];
}

function drawQueue(queue) {
  if (!queue.length) return empty("Nothing is waiting.");
  const reason = (row) => h("span.prose",
    row.is_currently_executing ? badge("good", "running") : row.postpone_reason,
    row.last_exception && h("div.bad", row.last_exception));
  return grid([
    { title: "Replica", cell: (row) => row.server },
    { title: "Entry", cell: (row) => h("span.muted", row.type) },
    { title: "Part", cell: (row) => h("code", row.new_part_name) },
    { title: "Tries", cell: (row) => number(row.num_tries), numeric: true },
    { title: "Waits for", cell: reason },
  ], queue);
}

function draw(data) {
  const title = `${data.database}.${data.table}`, engine = data.copies[0]?.engine;
  if (!engine) return [heading(title), card(null, empty("No server that answers shows you this table."))];
  const legend = h("span.legend",
    ["inserted", "merged", "downloaded"].map((origin) => h("span", h(`i.${origin}`), origin)));
  return [
    heading(title, `${engine} on ${count(data.copies.length, "server")}`),
    ...data.findings.map(drawFinding),
    engine.endsWith("MergeTree") ? card(["Parts over time", legend], drawTimeline(data))
      : card(null, empty("A table of this engine has no parts.")),
    data.replicas.length > 0 && card("Queue", drawQueue(data.queue)),
  ];
}

export const tablePage = { load, draw, follows: true, section: "cluster" };
