// The query editor. It keeps its text and its last result while other pages are shown.
import { badge, bytes, card, count, duration, empty, failure, grid, h, link, number } from "./dom.js";
import { OWN_MARK, orNothing, select, send } from "./server.js";
import { coloured } from "./sql.js";

const FORMAT = "TabSeparatedWithNamesAndTypes";
const MOST_ROWS = 1000, MOST_CHARACTERS = 4e6, RECENT_QUERIES = 10;
const ESCAPES = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", 0: "\0" };

const editor = h("textarea", { spellcheck: false, ariaLabel: "SQL", placeholder: "SELECT * FROM system.findings" });
const colours = h("pre", { ariaHidden: true }); // lies under the editor, whose own text is invisible
const button = h("button.primary", "Run");
const status = h("span.muted", { role: "status" });
const result = h("div", { id: "result" });
let running; // {id, controller}

const randomHex = (size) =>
  Array.from(crypto.getRandomValues(new Uint8Array(size)), (byte) => byte.toString(16).padStart(2, "0")).join("");

// Reads no more than can be shown. The server ends the query when the connection closes.
async function readSome(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let text = "", lines = 0;
  try {
    while (lines <= MOST_ROWS + 2 && text.length < MOST_CHARACTERS) {
      const { value, done } = await reader.read();
      if (done) return { text, isCut: false };
      text += value;
      lines += value.split("\n").length - 1;
    }
  } catch (error) {
    throw new Error(text.match(/__exception__\r\n\w+\r\n(.*)/)?.[1] ?? error.message);
  }
  reader.cancel();
  return { text, isCut: true };
}

const unescape = (field) => field.replace(/\\(.)/g, (_, letter) => ESCAPES[letter] ?? letter);

function drawCell(field, type) {
  if (field === "\\N") return h("span.muted", "NULL");
  return h("span.value", /^(Array|Tuple|Map)\(/.test(type) ? field : unescape(field));
}

function drawRows([names, types, ...rows]) {
  return grid(names.map((name, i) => ({
    title: [unescape(name), h("small", { title: unescape(types[i]) }, unescape(types[i]))],
    numeric: /^(Nullable\()?(U?Int\d|Float|Decimal)/.test(types[i]),
    cell: (row) => drawCell(row[i] ?? "", types[i]),
  })), rows);
}

// Returns what to say of its size.
function drawResult(format, { text, isCut }) {
  const lines = text.split("\n").slice(0, -1);
  if (!text) return "Done";
  if (format !== FORMAT || lines.length < 2) {
    result.replaceChildren(card(null, h("pre", text)));
    return isCut ? "The start of the result" : "Done";
  }
  const rows = lines.slice(0, MOST_ROWS + 2).map((line) => line.split("\t"));
  result.replaceChildren(card(null, drawRows(rows)));
  return `${isCut ? "The first " : ""}${count(rows.length - 2, "row")}`;
}

const traceLink = (trace) => (trace ? h("a", { href: link("trace", trace) }, "Trace") : "");

async function run() {
  const chosen = editor.value.slice(editor.selectionStart, editor.selectionEnd) || editor.value;
  const sql = chosen.trim() || editor.placeholder, started = performance.now();
  running = { id: `console-${randomHex(12)}`, controller: new AbortController() };
  button.textContent = "Stop";
  status.replaceChildren("Running…");
  result.replaceChildren();
  try {
    const response = await send(sql, { default_format: FORMAT, query_id: running.id }, running.controller.signal);
    const size = drawResult(response.headers.get("X-ClickHouse-Format"), await readSome(response));
    status.replaceChildren(`${size} in ${duration((performance.now() - started) / 1000)} · `,
      traceLink(response.headers.get("X-Trace-Id")));
  } catch (error) {
    const isStopped = running.controller.signal.aborted;
    status.replaceChildren(isStopped ? "Stopped" : "Failed", error.trace ? " · " : "", traceLink(error.trace));
    if (!isStopped) result.replaceChildren(failure(error));
  }
  running = null;
  button.textContent = "Run";
}

function stop() {
  select("KILL QUERY WHERE query_id = {id:String}", { id: running.id }).catch(() => {});
  running.controller.abort();
}

// The final line break keeps an empty last line, so that both have one height.
const colour = () => colours.replaceChildren(h("span", coloured(editor.value), "\n"));

editor.oninput = colour;
button.onclick = () => (running ? stop() : run());
editor.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !running) run();
};

const load = () => select(
  `SELECT event_time, user, substringUTF8(query, 1, 100) AS start, query_duration_ms, read_bytes,
          exception_code, toString(trace_id) AS trace
   FROM system.query_log
   WHERE event_date >= yesterday() AND type != 'QueryStart' AND is_initial_query
     AND NOT startsWith(query, {mark:String})
   ORDER BY event_time_microseconds DESC LIMIT ${RECENT_QUERIES}`, { mark: OWN_MARK }).catch(orNothing);

function drawRecent(queries) {
  if (!queries.length) return empty("There are none that you may see.");
  return grid([
    { title: "Time", cell: (row) => h("span.muted", row.event_time) },
    { title: "User", cell: (row) => row.user },
    { title: "Query", cell: (row) => [h("code.clipped", coloured(row.start)), " ", row.exception_code > 0 && badge("error", "failed")] },
    { title: "Took", cell: (row) => `${number(row.query_duration_ms)} ms`, numeric: true },
    { title: "Read", cell: (row) => bytes(row.read_bytes), numeric: true },
    { title: "", cell: (row) => traceLink(row.trace) },
  ], queries);
}

export const queryPage = {
  load,
  draw: (recent) => [
    card(null, h("div.editor", h("div", colours, editor)), h("div.row", button, status, h("span.muted.end", "Ctrl+Enter runs the selection, or all"))),
    result,
    card("Recent queries", drawRecent(recent)),
  ],
  opened: () => editor.focus(),
  edit(sql) {
    editor.value = sql;
    colour();
    location.hash = link("query");
  },
  // When another user logs in.
  forget() {
    result.replaceChildren();
    status.replaceChildren();
  },
};
