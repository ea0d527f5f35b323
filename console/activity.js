// What the servers are doing at this moment: their queries and merges.
import { badge, card, count, duration, empty, grid, h } from "./dom.js";
import { OWN_MARK, everywhere, orNothing } from "./server.js";
import { coloured } from "./sql.js";

const MOST_ROWS = 12;

export async function loadActivity() {
  const longest = `ORDER BY elapsed DESC LIMIT ${MOST_ROWS}`;
  const [queries, merges] = await Promise.all([
    everywhere("elapsed, user, substringUTF8(query, 1, 90) AS start, read_rows, total_rows_approx", "processes",
      `WHERE is_initial_query AND NOT startsWith(query, {mark:String}) ${longest}`, { mark: OWN_MARK }).catch(orNothing),
    everywhere("elapsed, progress, database, table, num_parts, result_part_name, is_mutation", "merges", longest)
      .catch(orNothing),
  ]);
  return [...queries, ...merges].sort((a, b) => b.elapsed - a.elapsed).slice(0, MOST_ROWS);
}

const isQuery = (row) => "start" in row;

function drawWork(row) {
  if (isQuery(row)) return [h("code.clipped", coloured(row.start)), h("span.muted", ` by ${row.user}`)];
  return [`${row.database}.${row.table}`, h("span.muted", ` ${count(row.num_parts, "part")} into `),
    h("code", row.result_part_name)];
}

function drawProgress(row) {
  const value = isQuery(row) ? row.read_rows / row.total_rows_approx : row.progress;
  return Number.isFinite(value) && h("progress", { value });
}

export function drawActivity(rows) {
  const kind = (row) => badge("plain", isQuery(row) ? "query" : row.is_mutation ? "mutation" : "merge");
  return card("Running now", !rows.length ? empty("No query or merge is running.") : grid([
    { title: "Server", cell: (row) => row.server },
    { title: "Kind", cell: kind },
    { title: "Work", cell: drawWork },
    { title: "Progress", cell: drawProgress },
    { title: "For", cell: (row) => duration(row.elapsed), numeric: true },
  ], rows));
}
