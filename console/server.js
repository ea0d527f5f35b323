// Everything that the console knows comes through here: the HTTP interface, as the logged-in user.

const LOGIN_FAILURES = ["194", "516"]; // REQUIRED_PASSWORD, AUTHENTICATION_FAILED
const PATIENCE_S = 4; // with a frozen server, which is just when the console is wanted
export const OWN_MARK = "/* console */"; // so that the list of recent queries can leave ours out

// The login lasts as long as the browser's tab.
export const login = {
  get: () => JSON.parse(sessionStorage.getItem("login")) ?? { user: "default", password: "" },
  set: (user, password) => sessionStorage.setItem("login", JSON.stringify({ user, password })),
};

// `hosts` are the rows of system.clusters for the chosen cluster; `limit` says why only this
// server could be asked.
export const view = { server: "", clusters: [], cluster: "", hosts: [], limit: "" };

function authorization() {
  const { user, password } = login.get();
  return "Basic " + btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`)));
}

// Resolves to the response of a statement that has not failed so far.
export async function send(sql, options = {}, signal = undefined) {
  const response = await fetch("/?" + new URLSearchParams(options), {
    method: "POST", body: sql, headers: { Authorization: authorization() }, credentials: "omit", signal,
  });
  if (response.ok) return response;
  const error = new Error((await response.text()).trim());
  error.needsLogin = LOGIN_FAILURES.includes(response.headers.get("X-ClickHouse-Exception-Code"));
  error.trace = response.headers.get("X-Trace-Id");
  throw error;
}

// The rows as objects. `values` fill the statement's {name:Type} parameters.
export async function select(sql, values = {}, settings = {}) {
  const options = { default_format: "JSON", ...settings };
  for (const [name, value] of Object.entries(values))
    options[`param_${name}`] = value.replace(/[\\\t\n]/g, (c) => ({ "\t": "\\t", "\n": "\\n" })[c] ?? "\\\\");
  return (await (await send(`${OWN_MARK} ${sql}`, options)).json()).data;
}

// For what the user may lack the right to see.
export const orNothing = (error) => (error.needsLogin ? Promise.reject(error) : []);

// Rows of a system table from each server that answers, with its name as `server` and its place in
// `view.hosts`, from 1, as `slot`. A user who may not ask the others gets this server's.
export async function everywhere(columns, table, rest = "", values = {}) {
  const ask = (slot, source, settings) => select(
    `SELECT ${slot} AS slot, hostName() AS server, ${columns} FROM ${source} ${rest}`,
    { cluster: view.cluster, ...values }, settings);
  let limit = "";
  if (view.cluster) {
    try {
      return await ask("_shard_num", `clusterAllReplicas({cluster:String}, system.${table})`,
        { skip_unavailable_shards: 1, receive_timeout: PATIENCE_S, log_queries: 0 });
    } catch (error) {
      limit = error.message;
    }
  }
  const rows = await ask(view.hosts.findIndex((host) => host.is_local) + 1, `system.${table}`);
  view.limit ||= limit;
  return rows;
}

// Learns who answers, and chooses a cluster: `wanted`, or else the first that has this server.
export async function connect(wanted) {
  const [{ server }] = await select("SELECT hostName() AS server");
  const all = await select(
    "SELECT cluster, shard_num, shard_weight, host_name, port, is_local FROM system.clusters",
  ).catch(orNothing);
  const chosen = all.find((host) => host.cluster === wanted) ?? all.find((host) => host.is_local);
  Object.assign(view, {
    server,
    clusters: [...new Set(all.map((host) => host.cluster))],
    cluster: chosen?.cluster ?? "",
    hosts: all.filter((host) => host.cluster === chosen?.cluster),
    limit: "",
  });
}
