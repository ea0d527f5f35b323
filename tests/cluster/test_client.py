"""`ramet client` in pipes and in a real terminal, and `ramet keeper-client`."""

import gzip
import os
import subprocess

import pytest
from kit.client import eventually
from kit.cluster import server_command
from steps import create, insert

RAMET = server_command("ramet")[0]
TABLE = "CREATE TABLE test.t (id UInt64, value String DEFAULT 'none') ENGINE = MergeTree ORDER BY id"


def run(*arguments, given="", **options):
    words = [RAMET, *map(str, arguments)]
    return subprocess.run(words, input=given, capture_output=True, text=True, timeout=120, **options)


@pytest.fixture
def node(start):
    node = start(keeper=False).nodes[0]
    node.query(TABLE)
    return node


@pytest.fixture
def client(node, tmp_path):
    return lambda *words, **options: run("client", "--port", node.tcp_port, *words, cwd=tmp_path, **options)


def test_a_script_runs_until_its_first_error(client):
    script = """USE test; -- a comment; with a semicolon
        INSERT INTO t VALUES (1, 'a;b');
        INSERT INTO t FORMAT CSV\n2,c\n
        SELECT * FROM t ORDER BY id; SELECT nope; SELECT 'last' AS word\\G"""
    done = client(given=script)
    assert (done.stdout, done.returncode) == ("1\ta;b\n2\tc\n", 47)
    assert "nope" in done.stderr
    assert client("--ignore-error", given=script).stdout.endswith("word: last\n")


def test_a_caret_marks_a_syntax_error(client):
    done = client("-q", "SELECT 1,\n\t'日本' FORM t u")
    assert done.returncode == 62
    assert done.stderr.splitlines()[1:] == [" '日本' FORM t u", " " * 13 + "^"]


def test_standard_input_is_inserted_with_defaults_or_not_at_all(node, client):
    words = ("-q", "INSERT INTO test.t FORMAT JSONEachRow")
    assert client(*words, given='{"id": 1}\n{"id": 2, "value": "x"}\n').returncode == 0
    assert "row 2" in client(*words, given='{"id": 3}\n{"id": "four"}\n').stderr
    assert node.query("SELECT * FROM test.t ORDER BY id") == "1\tnone\n2\tx"


def test_piped_data_is_read_as_the_users_profile_says(node, client):
    node.query("CREATE USER ann SETTINGS format_csv_delimiter = ';'")
    node.query("GRANT INSERT ON test.t TO ann")
    words = ("-u", "ann", "-q", "INSERT INTO test.t FORMAT CSV")
    assert client(*words, given="1;a,b").stderr == ""
    assert client(*words, "--format_csv_delimiter=,", given="2,c;d").stderr == ""
    assert node.query("SELECT * FROM test.t ORDER BY id") == "1\ta,b\n2\tc;d"


def test_json_in_a_script_ends_at_a_semicolon(client):
    script = 'INSERT INTO test.t FORMAT JSONEachRow {"id": 1, "value": "\\";\'"};\nSELECT value FROM test.t'
    assert client("-f", "TSVRaw", given=script).stdout == "\";'\n"


def test_a_select_reshapes_the_data_through_input(node, client):
    insert = "INSERT INTO test.t SELECT n * 2, upper(s) FROM input('s String, n UInt32') {} FORMAT CSV"
    assert client("-q", insert.format(""), given="a,1\nb,2\n").stderr == ""
    node.query(insert.format("SETTINGS format_csv_delimiter = ';'") + "\nc;3\n")
    rest_unread = client("-q", insert.format("LIMIT 1") + "; SELECT 1", "--max_insert_block_size=1000",
                         given="d,4\n" * 100_000)
    assert (rest_unread.stdout, rest_unread.stderr) == ("1\n", "")
    assert "row 2" in client("-q", insert.format(""), given="e,5\nf,six\n").stderr
    twice = insert.format("UNION ALL SELECT 1, s FROM input('s String')")
    assert "only once" in client("-q", twice, given="g,7\n").stderr
    assert "belongs in INSERT" in client("-q", "SELECT * FROM input('n UInt8')").stderr
    assert node.query("SELECT * FROM test.t ORDER BY id") == "2\tA\n4\tB\n6\tC\n8\tD"


def test_files_are_written_and_read_by_their_names(node, client, tmp_path):
    def write(target, rows="numbers(2)"):
        return client("-q", f"SELECT number AS id, 'a,b' AS value FROM {rows} INTO OUTFILE {target}")

    for target in ("'a.csv.gz'", "'b.jsonl.zst'", "'c.csv.gz'", "'c.csv.gz' APPEND"):
        assert write(target).returncode == 0
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == b'0,"a,b"\n1,"a,b"\n'
    assert "TRUNCATE" in write("'a.csv.gz'").stderr
    failing = "numbers(500000) WHERE NOT throwIf(number = 400000)"
    for target in ("'a.csv.gz' TRUNCATE", "'a.csv.gz' APPEND", "'new.csv'"):
        assert write(target, failing).returncode == 395 % 256
    assert sorted(os.listdir(tmp_path)) == ["a.csv.gz", "b.jsonl.zst", "c.csv.gz"]
    done = client("-q", "INSERT INTO test.t FROM INFILE '*.gz'; INSERT INTO test.t FROM INFILE 'b.jsonl.zst'")
    assert done.returncode == 0, done.stderr
    assert node.rows("SELECT count(), sum(id), min(value) FROM test.t") == [["8", "4", "a,b"]]


def test_the_usual_options_work(node, client, tmp_path):
    node.query("CREATE USER ann IDENTIFIED BY 'p@ss'")
    (tmp_path / "c.xml").write_text("<config><user>ann</user><password>p@ss</password></config>")
    assert client("-C", "c.xml", "SELECT currentUser()").stdout == "ann\n"
    url = f"clickhouse://ann:p%40ss@127.0.0.1:{node.tcp_port}/system"
    assert run("client", url, "-q", "SELECT user(), database()").stdout == "ann\tsystem\n"
    sql = "SELECT {a:Array(String)}, getSetting('max_threads'), sum(n) FROM {t:Identifier}"
    options = ["--param_a=['x']", "--param_t", "given", "--max-threads=3", "--compression", "1"]
    external = ["--external", "--file=-", "--name=given", "--structure=n UInt8"]
    assert client("-f", "CSV", "-q", sql, *options, *external, given="4\n5\n").stdout == "\"['x']\",3,9\n"
    sql = "SET max_threads = 2; SELECT getSetting('max_threads')"
    assert client("--max_threads=3", "-q", sql).stdout == "2\n"


def test_a_pager_shows_each_result_and_may_be_left_early(client):
    script = """CREATE TEMPORARY TABLE kept AS SELECT 'kept' AS word;
        SELECT number FROM system.numbers; SELECT word FROM kept"""
    done = client("--pager", "head -2", "-q", script)
    assert (done.stdout, done.stderr, done.returncode) == ("0\n1\nkept\n", "", 0)


class Terminal:
    """The client in a tmux of its own, which keeps the screen as a person would see it."""

    def __init__(self, folder, port):
        self.words = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        command = f"HOME={folder} exec {RAMET} client --port {port}"
        self.tmux("new-session", "-d", "-x", "100", "-y", "50", command)
        self.shows(":)")

    def tmux(self, *words):
        return subprocess.run([*self.words, *words], capture_output=True, text=True, timeout=20).stdout

    def press(self, *keys):
        self.tmux("send-keys", *(key.removesuffix(";") + "\\;" * key.endswith(";") for key in keys))
        return self

    def shows(self, text, at_end=False):
        def probe():
            screen = self.tmux("capture-pane", "-p").rstrip()
            return (screen.endswith(text) if at_end else text in screen) or screen

        eventually(probe)
        return self


@pytest.fixture
def terminal(node, tmp_path):
    terminal = Terminal(tmp_path, node.tcp_port)
    yield terminal
    terminal.tmux("kill-server")


def test_a_statement_of_several_lines_is_edited_and_recalled_as_a_whole(terminal, tmp_path):
    terminal.press("SELECT nonsense", "Enter", "C-c").shows("^C\ns1r1 :)", at_end=True)
    terminal.press("SELECT 6", "Enter", "* 7 AS answer", "Up", "0", "Down", "C-e", "\\G", "Enter")
    terminal.shows("answer: 420").shows("1 row in set. Elapsed: 0.").shows(":)", at_end=True)
    terminal.press("Up").shows(":) SELECT 60\n* 7 AS answer\\G", at_end=True)
    terminal.press("C-c", "CREATE USER u IDENTIFIED BY 'hunter2';", "Enter").shows("Ok.")
    history = (tmp_path / ".ramet_history").read_text()
    assert "answer" in history and "hunter2" not in history


def test_the_semicolon_that_sends_typed_data_is_not_part_of_it(node, terminal):
    terminal.press("INSERT INTO test.t FORMAT CSV 1,a;", "Enter")
    eventually(lambda: node.query("SELECT * FROM test.t"), "1\ta")


def test_tab_completes_keywords_tables_and_columns(terminal):
    terminal.press("CREATE TABLE visits (visitor UInt8, `view count` UInt8) ENGINE = Memory;", "Enter")
    terminal.shows("Ok.").press("sel", "Tab", " * FROM vis", "Tab", " wher", "Tab", " visito", "Tab")
    terminal.shows(":) SELECT * FROM visits WHERE visitor", at_end=True)
    terminal.press(" > visits.vie", "Tab").shows("visits.`view count`", at_end=True)
    terminal.press(" FORMAT CSVW", "Tab", "Tab").shows("CSVWithNamesAndTypes")
    terminal.shows("FORMAT CSVWithNames", at_end=True)


def test_progress_shows_and_ctrl_c_cancels_but_keeps_the_session(node, terminal):
    terminal.press("CREATE TEMPORARY TABLE kept AS SELECT 6 * 7 AS answer;", "Enter").shows("Ok.")
    terminal.press("SELECT sum(sleep(0.01)) FROM numbers(1e10);", "Enter").shows("rows/s.)").shows("%")
    terminal.press("C-c").shows("Query was cancelled").shows(":)", at_end=True)
    assert node.number("SELECT count() FROM system.processes") == 1
    terminal.press("SELECT * FROM kept;", "Enter").shows("42 │")


def test_keeper_client_shows_nodes_and_a_tables_log(start):
    cluster = start()
    node, path = cluster.nodes[0], "/clickhouse/tables/01/test/t"
    create(node)
    insert(node, [1, 2])
    node.query("OPTIMIZE TABLE test.t FINAL")

    def ask(*words):
        done = run("keeper-client", "--port", cluster.keeper.port, *words)
        return done.stdout + done.stderr

    assert ask("ls", f"{path}/replicas") == "s1r1\n"
    commands = f"cd '{path}/log'; get ../replicas/s1r1/is_active"
    assert f"127.0.0.1:{node.interserver_port}" in ask("-q", commands)
    assert "numChildren = 1\n" in ask("stat", f"{path}/replicas")
    assert "── is_active (ephemeral)\n" in ask("tree", path)
    log = run("keeper-client", "-C", node.folder / "config.xml", given=f"log {path}").stdout
    assert log.count("s1r1  GET_PART") == 2 and "MERGE_PARTS all_0_1_1" in log
    absent = run("keeper-client", "-p", cluster.keeper.port, "get", "/absent")
    assert absent.returncode == 1 and "/absent" in absent.stderr
