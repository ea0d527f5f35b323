"""The console, in headless Chromium. SCREENSHOTS=FOLDER keeps a picture of each page in both themes."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from kit.client import eventually
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.keys import Keys
from steps import FETCH_ONLY, refused, replicated

MARKUP = "<img src=x onerror=alert(1)>"
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server
    --hide-scrollbars""".split()


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText)"
        return self.driver.execute_script(script, selector)

    def shows(self, selector, *wanted):
        def missing():
            text = "\n".join(self.texts(selector))
            return [each for each in wanted if each not in text] and self.texts("body")

        eventually(missing, [], seconds=30)

    def click(self, selector, text):
        self.shows(selector, text)
        script = """[...document.querySelectorAll(arguments[0])]
            .find((each) => each.innerText.includes(arguments[1])).click()"""
        self.driver.execute_script(script, selector, text)

    def type(self, selector, *keys):
        eventually(lambda: len(self.texts(selector)), 1)
        field = self.driver.find_element("css selector", selector)
        field.clear()
        field.send_keys(*keys)

    def run(self, sql):
        self.type("textarea", sql, Keys.CONTROL, Keys.ENTER)

    def picture(self, name):
        for theme in ("dark", "light") if "SCREENSHOTS" in os.environ else ():
            features = [{"name": "prefers-color-scheme", "value": theme}]
            self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.driver.save_screenshot(str(Path(os.environ["SCREENSHOTS"], f"{name}-{theme}.png")))

    def check_conduct(self, origin):
        """No script has failed, the policy has had nothing to block, and only `origin` was asked."""
        assert [line for line in self.driver.get_log("browser") if line["source"] != "network"] == []
        events = [json.loads(line["message"])["message"] for line in self.driver.get_log("performance")]
        asked = [event["params"]["request"]["url"] for event in events
                 if event["method"] == "Network.requestWillBeSent"]
        assert asked and all(url.startswith(origin) for url in asked if url.startswith("http"))


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    for flag in [*FLAGS, no_names, "--window-size=1200,1080", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options=options, service=Service(shutil.which("chromedriver"))) as driver:
        yield Browser(driver)


def fill(cluster):
    """Each shard's first replica merges. The last server lags, with a part in its queue."""
    for node in cluster.nodes:
        policy = f"SETTINGS {FETCH_ONLY}" * node.name.endswith("2")
        for name, path in ("events", "events"), ("`<script>`", "script"):
            engine = f"{replicated(path)} ORDER BY id {policy}"
            node.query(f"CREATE TABLE test.{name} (id UInt64) ENGINE = {engine}")
        node.query("CREATE TABLE test.everything AS test.events ENGINE = Distributed(main, test, events, id)")
    for batch in range(24):
        for shard in cluster.shards:
            name = "`<script>`" if batch == 0 else "events"
            shard[batch % 3 == 2].query(f"INSERT INTO test.{name} SELECT rand64() FROM numbers(5000)")
    for merger, fetcher in cluster.shards:
        merger.query("OPTIMIZE TABLE test.events FINAL")
        fetcher.query("SYSTEM SYNC REPLICA test.events")
    cluster.nodes[3].query("SYSTEM STOP FETCHES test.events")
    cluster.nodes[2].query("INSERT INTO test.events VALUES (1)")
    cluster.everywhere("SYSTEM FLUSH LOGS")


def test_the_console_shows_a_cluster_and_leads_to_a_cure(start, browser):
    cluster = start(2, 2)
    fill(cluster)
    origin = f"http://127.0.0.1:{cluster.nodes[3].port}"
    with ThreadPoolExecutor() as thread:
        slow = "SELECT count() FROM numbers(600) WHERE NOT sleep(0.05) SETTINGS max_block_size = 1"
        running = thread.submit(cluster.nodes[0].query, slow)
        browser.driver.get(origin + "/console")
        browser.shows("td", slow, "by default")
        browser.picture("cluster")
        cluster.nodes[0].query("KILL QUERY WHERE query LIKE 'SELECT count() FROM numbers%'")
        with refused(394):
            running.result()
    assert browser.texts(".tiles dd")[:2] == ["4 of 4", "1"]
    servers = browser.texts(".server")
    assert all(word in servers[0] for word in ("s1r1", "healthy", "2 tables", "merge")), servers
    assert all(word in servers[3] for word in ("s2r2", "1 finding", "fetch only")), servers

    browser.click("td a", "test.<script>")
    browser.shows("h1", "test.<script>")
    assert len(browser.texts(".bar.inserted")) == len(browser.texts(".bar.downloaded")) == 2
    assert len(browser.texts("script")) == 1
    browser.driver.back()
    browser.click("td a", "test.events")
    browser.shows("td", "GET_PART", "Fetches are stopped")
    assert browser.texts(".lane:has(.bar.merged) strong") == ["s1r1", "s2r1"]
    browser.picture("table")

    browser.click("nav a", "Findings")
    browser.shows(".title + .finding", "A replica lags", "SYSTEM START FETCHES test.events")
    browser.click(".cure button", "Open in the editor")
    browser.click("main button", "Run")
    browser.shows("[role=status]", "Done")
    browser.click("nav a", "Findings")
    browser.shows(".empty", "Nothing needs attention")

    browser.click("nav a", "Query")
    browser.run("SELECT _shard_num, count(), max(id) FROM test.everything GROUP BY 1 ORDER BY 1")
    browser.shows("#result td", "115000", "115001")
    browser.picture("query")
    cluster.everywhere("SYSTEM FLUSH LOGS")
    browser.click("[role=status] a", "Trace")
    browser.shows(".title", "on 2 servers")
    browser.click(".span summary", "s1r")
    browser.shows(".span[open]", "db.statement")
    browser.picture("trace")

    cluster.nodes[1].process.child.send_signal(signal.SIGSTOP)
    browser.click("nav a", "Cluster")
    browser.shows(".tiles", "3 of 4")
    assert "unreachable" in browser.texts(".server")[1]
    browser.check_conduct(origin)


def test_the_editor_runs_as_the_user_who_logs_in_and_keeps_text_as_text(start, browser):
    [node] = start(keeper=False).nodes
    for name in "`<script>`", "hidden":
        node.query(f"CREATE TABLE test.{name} ENGINE = MergeTree ORDER BY () AS SELECT '{MARKUP}' AS `<b>`")
    node.query("CREATE USER ann IDENTIFIED BY 'sécret' SETTINGS readonly = 1")
    node.query("GRANT SELECT ON test.`<script>` TO ann")
    users = node.folder / "users.xml"
    users.write_text(users.read_text().replace("<password>", "<password>other"))
    eventually(lambda: node.number("SELECT 1", user="default", password="other"), 1)

    origin = f"http://127.0.0.1:{node.port}"
    browser.driver.get(origin + "/play")
    browser.type("dialog[open] [name=user]", "ann")
    browser.type("dialog[open] [name=password]", "wrong", Keys.ENTER)
    browser.shows("dialog[open]", "AUTHENTICATION_FAILED")
    browser.picture("login")
    browser.type("dialog[open] [name=password]", "sécret", Keys.ENTER)

    browser.run("SELECT *, currentUser(), 18446744073709551615, NULL FROM test.`<script>`")
    browser.shows("#result th", "<b>")
    assert browser.texts("#result td") == [MARKUP, "ann", "18446744073709551615", "NULL"]
    odd = f"SELECT '{MARKUP}\\'', `a'`.b, f(1.5e3) /* é */ -- x\n'open"
    browser.type("textarea", odd)
    assert browser.texts(".editor pre") == [odd + "\n"]
    browser.run("SELECT * FROM test.hidden")
    browser.shows("#result .failure", "ACCESS_DENIED")
    browser.run("SELECT 1 AS x FORMAT JSONEachRow")
    browser.shows("#result pre", '{"x":1}')
    browser.run("SELECT * FROM system.numbers")
    browser.shows("[role=status]", "The first 1,000 rows")
    browser.run("SELECT sleep(1) FROM system.numbers WHERE number = 0")
    browser.click("main button", "Stop")
    browser.shows("[role=status]", "Stopped")
    eventually(lambda: node.number("SELECT count() FROM system.processes", user="ann", password="sécret"), 1)

    browser.click("nav a", "Cluster")
    browser.shows("td", "test.<script>")
    assert "hidden" not in browser.texts("body")[0]
    browser.click("td a", "test.<script>")
    browser.shows("h1", "test.<script>")
    browser.check_conduct(origin)
