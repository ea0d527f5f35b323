"""file(): globs, compression, inferred columns, and the folder that confines it."""

import gzip
import json
import random

import pytest
from kit.cluster import Cluster
from kit.client import eventually
from steps import refused

SAMPLE = """SELECT number AS id, ['plain', 'a,"b"\\t\\n\\\\ é', ''][number + 1] AS text, number / 3 AS share,
    toDate('2024-02-28') + number AS day, nullIf(number, 1) AS maybe, range(number) AS list FROM numbers(3)"""
COLUMNS = "id UInt64, text String, share Float64, day Date, maybe Nullable(UInt64), list Array(UInt64)"


@pytest.fixture(scope="module")
def node():
    with Cluster(keeper=False) as cluster:
        yield cluster.nodes[0]


@pytest.fixture
def put(node):
    def write(name, content):
        path = node.folder / "data/user_files" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def columns(node, source, **settings):
    rows = node.rows(f"DESCRIBE {source}", schema_inference_make_columns_nullable="auto", **settings)
    return ", ".join(f"{row[0]} {row[1]}" for row in rows)


def test_every_format_that_goes_both_ways_reads_what_it_wrote(node):
    names = node.query("SELECT name FROM system.formats WHERE is_input AND is_output").split()
    assert len(names) > 30
    for name in names:
        if "Raw" in name or name == "LineAsString":
            continue
        node.query(f"INSERT INTO FUNCTION file('both/{name}.zst', '{name}') {SAMPLE}")
        select = f"SELECT * FROM file('both/{name}.zst', {name}"
        assert node.query(f"{select}, '{COLUMNS}')") == node.query(SAMPLE)
        if name not in ("RowBinary", "RowBinaryWithNames") and "Strings" not in name:
            inferred = json.loads(node.query(f"{select}) FORMAT JSONCompact"))
            assert [row[5] for row in inferred["data"]] == [[], [0], [0, 1]], name
            assert [row[2] for row in inferred["data"]] == [0, 1 / 3, 2 / 3], name


def test_a_table_is_made_from_a_file_as_a_spreadsheet_saved_it(node, put):
    rows = "0,Zoë,01234,1961-04-12,1.5\r\n\r\n1,,99999,2001-09-09,2\r\n"
    put("people.csv", "\ufeff,Name,zip,born,paid\r\n" + rows)
    assert columns(node, "file('people.csv')") == (
        "c1 Int64, Name Nullable(String), zip String, born Date32, paid Float64"
    )
    node.query("CREATE TABLE people ORDER BY tuple() AS SELECT * FROM file('people.csv')")
    stored = node.query("SELECT * FROM people")
    assert stored == "0\tZoë\t01234\t1961-04-12\t1.5\n1\t\\N\t99999\t2001-09-09\t2"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ("1 -2", "Int64"),
        ("1 18446744073709551615", "UInt64"),
        ("-1 18446744073709551615", "String"),
        ("1 123456789012345678901234567890", "String"),
        ("0.5 9007199254740993", "String"),
        ("1 1e-7", "Float64"),
        ("1e5 2E3", "String"),
        ("2024-01-01 2024-02-30", "String"),
        ("2024-01-01 2024-01-01T10:00:00Z", "DateTime"),
        ("2024-01-01T10:00:00.5 1950-01-01", "DateTime64(9)"),
        ("03/04/2024 04/05/2024", "String"),
        ("true FALSE", "Bool"),
    ],
)
def test_an_inferred_type_loses_nothing(node, values, kind):
    text = "v\\n" + values.replace(" ", "\\n")
    assert columns(node, f"format(CSVWithNames, '{text}')") == f"v {kind}"
    assert node.number(f"SELECT count(v) FROM format(CSVWithNames, '{text}')") == 2


def test_floats_come_back_digit_for_digit(node, put):
    generator = random.Random(1)
    numbers = [generator.uniform(-1, 1) * 10 ** generator.randint(-300, 300) for _ in range(20_000)]
    put("floats.tsv", "".join(f"{number!r}\n" for number in numbers))
    assert [float(text) for text in node.query("SELECT * FROM file('floats.tsv')").split()] == numbers


@pytest.mark.parametrize(
    ("text", "setting", "value"),
    [
        ("id;pay\n1;2.5\n", "format_csv_delimiter", ";"),
        ('"id";"pay"\n1;2.5\n', "format_csv_delimiter", ";"),
        ("id\tpay\n1\t2.5\n", "format_csv_delimiter", "\t"),
        ("Salaries\nid,pay\n1,2.5\n", "input_format_csv_skip_first_lines", 1),
        ("Salaries,\n,\nid,pay\n1,2.5\n", "input_format_csv_skip_first_lines", 2),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_setting_that_reads_it(node, put, text, setting, value):
    put("odd.csv", text)
    for more in ("", ", CSVWithNames", ", CSV, 'id Int8, pay Float32'"):
        source = f"file('odd.csv'{more})"
        with refused(saying=setting):
            node.query(f"SELECT * FROM {source}")
        assert node.query(f"SELECT id, pay FROM {source}", **{setting: value}) == "1\t2.5"


def test_another_word_for_null_is_refused_with_the_setting_that_reads_it(node):
    sql = "SELECT * FROM format(CSV, 'n UInt8, d Nullable(Date)', '1,NULL')"
    with refused(38, saying="format_csv_null_representation = 'NULL'"):
        node.query(sql)
    assert node.query(sql, format_csv_null_representation="NULL") == "1\t\\N"


def test_a_header_is_found_before_a_trailing_delimiter(node, put):
    put("ends.csv", "id,day,\n1,2024/03/04,\n")
    assert node.query("SELECT id, day + 1 FROM file('ends.csv')") == "1\t2024-03-05"
    put("gaps.csv", "a,\nb,5\n")
    assert node.number("SELECT count() FROM file('gaps.csv')") == 2


def test_a_spreadsheets_blank_rows_are_no_rows_of_zeros(node, put):
    put("spaced.csv", "n,s\n1,a\n,\n2,\n,\n")
    assert node.query("SELECT * FROM file('spaced.csv', CSV, 'n UInt8, s String')") == "1\ta\n2\t"
    assert node.number("SELECT count() FROM file('spaced.csv', CSV, 'n UInt8, s String')") == 2
    assert node.number("SELECT count() FROM file('spaced.csv', CSV, 'n Nullable(UInt8), s String')") == 4


def test_globs_find_files_in_any_compression_and_column_order(node, put):
    put("logs/2024/01.csv", "n,s\n1,a\n")
    put("logs/2024/02.csv.gz", gzip.compress(b"S,N\nb,2\n"))
    put("logs/2025/deep/10.csv", "n,s\n4,c\n")
    put("logs/2024/00.csv", "")
    for pattern, total in (("*/0?.csv*", 3), ("**/*.csv", 5), ("{2024,x}/{01..10}.{csv,csv.gz}", 3)):
        assert node.number(f"SELECT sum(n) FROM file('logs/{pattern}')") == total
    assert node.query("SELECT _file, _size FROM file('logs/**.csv') WHERE s = 'c'") == "10.csv\t8"
    assert node.number("SELECT count() FROM file('none*', CSV, 'n UInt8')") == 0
    put("logs/2024/03.csv.gz", gzip.compress(b"n,s\n8,d\n")[:-6])
    with refused(saying="03.csv.gz"):
        node.query("SELECT sum(n) FROM file('logs/*/0*')")


def test_nothing_outside_the_folder_is_read_or_written(node, put):
    inside = put("inside.csv", "1\n")
    (inside.parent / "link.csv").symlink_to(node.folder / "users.xml")
    (inside.parent / "up").symlink_to(node.folder)
    assert node.query(f"SELECT * FROM file('{inside}')") == "1"
    upwards = ("../status", "../absent", "a/../../status", "{..,x}/status")
    for path in (*upwards, "link.csv", "up/*.xml", node.folder):
        with refused(291):
            node.query(f"SELECT * FROM file('{path}', LineAsString)")
        with refused(291):
            node.query(f"INSERT INTO FUNCTION file('{path}', CSV) SELECT 1")


def test_a_file_is_written_whole_or_not_at_all(node):
    target = "INSERT INTO FUNCTION file('out/a.csv.gz', CSVWithNames, 'n UInt64')"
    node.query(f"{target} VALUES (1)")
    node.query(f"{target} VALUES (2)")
    failing = "SELECT throwIf(number = 3e6) FROM numbers(4e6)"
    with refused(395):
        node.query(f"{target} {failing}", engine_file_truncate_on_insert=1)
    folder = node.folder / "data/user_files/out"
    eventually(lambda: [path.name for path in folder.iterdir()], ["a.csv.gz"])
    assert gzip.decompress((folder / "a.csv.gz").read_bytes()) == b'"n"\n1\n2\n'


def test_a_table_may_stand_for_a_function(start):
    node = start(keeper=False).nodes[0]
    node.query("CREATE TABLE test.f AS file('f.jsonl', JSONEachRow, 'n UInt8')")
    node.query("CREATE USER ann")
    node.query("GRANT SELECT, INSERT ON test.f TO ann")
    node.query("INSERT INTO test.f VALUES (4), (5)", user="ann")
    node.stop()
    node.start()
    assert node.query("SELECT sum(n) FROM test.f", user="ann") == "9"
