// Logging in, and showing the page that the address names. A page has `load`, which gets the rest
// of the address and returns its data, and `draw`; one that `follows` is loaded again and again.
import { clusterPage } from "./cluster.js";
import { failure, h } from "./dom.js";
import { findingsPage } from "./findings.js";
import { queryPage } from "./query.js";
import { connect, login, view } from "./server.js";
import { tablePage } from "./table.js";
import { tracePage } from "./trace.js";

const REFRESH_MS = 3000;
const pages = {
  cluster: clusterPage, findings: findingsPage, table: tablePage, query: queryPage, trace: tracePage,
};
const main = document.getElementById("page");
const clusters = document.getElementById("clusters");
const dialog = document.getElementById("login");
const form = dialog.querySelector("form");

let turn = 0; // an answer that comes after a later request is dropped
let timer, shown;

function route() {
  const [name, ...rest] = location.hash.slice(2).split("/");
  const first = location.pathname === "/play" ? "query" : "cluster";
  return { name: Object.hasOwn(pages, name) ? name : first, rest };
}

function drawHeader(section) {
  for (const item of document.querySelectorAll("nav a"))
    item.ariaCurrent = item.hash === `#/${section}` ? "page" : null;
  document.getElementById("identity").textContent = `${login.get().user} @ ${view.server}`;
  document.title = `${view.server} · ramet`;
  clusters.hidden = view.clusters.length < (view.cluster ? 2 : 1);
  clusters.replaceChildren(...view.clusters.map((name) => new Option(name, name)));
  clusters.value = view.cluster;
}

function limitNotice() {
  return view.limit ? h("p.notice", "Some of this shows only this server. ", view.limit) : "";
}

function askForLogin(error) {
  const alert = form.querySelector(".failure");
  alert.hidden = !error || !sessionStorage.getItem("login");
  alert.textContent = error?.message;
  form.elements.user.value = login.get().user;
  if (!dialog.open) dialog.showModal();
}

// Drawing anew would take away a selection, so that is put off, and done only for new data.
async function show(isRefresh = false) {
  const mine = ++turn, { name, rest } = route(), page = pages[name];
  clearTimeout(timer);
  try {
    if (!isRefresh || (!document.hidden && getSelection().isCollapsed && !dialog.open)) {
      await connect(sessionStorage.getItem("cluster"));
      const data = await page.load(...rest.map(decodeURIComponent));
      const state = JSON.stringify([data, view]);
      if (mine !== turn) return;
      if (!isRefresh || state !== shown) {
        drawHeader(page.section ?? name);
        main.replaceChildren(limitNotice(), ...page.draw(data).filter(Boolean));
      }
      shown = state;
      if (!isRefresh) page.opened?.();
    }
  } catch (error) {
    if (mine !== turn) return;
    shown = null;
    if (error.needsLogin) return main.replaceChildren(), askForLogin(error);
    main.replaceChildren(failure(error));
  }
  if (page.follows) timer = setTimeout(show, REFRESH_MS, true);
}

form.onsubmit = (event) => {
  event.preventDefault();
  login.set(form.elements.user.value, form.elements.password.value);
  form.elements.password.value = "";
  dialog.close();
  queryPage.forget();
  show();
};
clusters.onchange = () => {
  sessionStorage.setItem("cluster", clusters.value);
  show();
};
document.getElementById("switch-user").onclick = () => askForLogin();
addEventListener("hashchange", () => show());
show();
