"""Writes the inputs that each fuzz target starts from into FOLDER/TARGET/."""

import re
import struct
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent


def text(*values: bytes) -> bytes:
    return b"".join(bytes([len(value)]) + value for value in values)


def statements() -> list[bytes]:
    cases = [case for file in sorted(TESTS.glob("sql/*/*.test")) for case in file.read_bytes().split(b"\n\n")]
    written = [case.split(b"\n----")[0] for case in cases]
    on_t = [re.sub(rb"FROM \w+(?![\w(.])", b"FROM t", sql) for sql in written if sql.startswith(b"SELECT")]
    return written + on_t + [
        b"SELECT s, uniq(c) FROM t WHERE d > '1970-02-01' AND id IN (1, 2) GROUP BY s ORDER BY 2 LIMIT 1",
        b"GRANT ON CLUSTER c SELECT, INSERT ON d.* TO u WITH GRANT OPTION",
        b"CREATE USER u IDENTIFIED WITH sha256_hash BY 'a' SALT 'b'",
        b"SYSTEM STOP MERGES ON CLUSTER c d.t",
        b"CHECK TABLE t PART 'all_1_1_0'",
    ]


def formats() -> list[bytes]:
    """In the order of formats_fuzz.c, with each type beside a String."""
    values = [b"12", b"-1.5e3", b"true", b"2024-02-29 01:02:03.456", b"['a','b']", b"[[1,NULL]]", b"(1,'a')",
              b"61f0c404-5cb3-11e7-907b-a6006ad3dba0"]
    rows = [b'"%s",b\r\n', b"%s\t\\N\n", b'{"a":"%s","b":"\\u00e9","c":[{}]}\n', b"(%s,lower('B'))",
            b"\2\1" + text(b"a", b"String") + b"\2%s" + text(b"b", b"Nullable(String)") + b"\1\0", b"\2%s\0",
            b"b,a\nx,%s\n", b"%s\tb\n", b"a\tb\nString\tString\n%s\tb\n", b"[%s,null]\n",
            b"\2" + text(b"a", b"b", b"String", b"String") + b"\2%s\0",
            b'{"data":[{"a":"%s"}]}', b'{"a":["%s"],"b":[null]}', b'{"row":{"a":"%s"}}']
    return [bytes([i, kind, 0]) + row % value
            for i, row in enumerate(rows) for kind in range(21) for value in values]


def packets() -> list[bytes]:
    def block(*columns: bytes) -> bytes:
        return b"\2\0\1\0\2\xff\xff\xff\xff\0" + bytes([len(columns), bool(columns)]) + b"".join(columns)

    def session(sql: bytes, data: bytes = b"") -> bytes:
        revision = b"\x9d\xa9\3"  # 54429
        hello = b"\0" + text(b"seed") + b"\1\1" + revision + text(b"", b"default", b"")
        settings = text(b"max_threads") + b"\0" + text(b"1", b"")
        return hello + b"\4\1" + text(b"") + b"\0" + settings + b"\2\0" + text(sql) + block() + data

    one = struct.pack("<Q", 1)
    keys = one + struct.pack("<Q", 0x600) + one + text(b"x") + one + b"\0"
    columns = (text(b"a", b"Array(String)") + one + text(b"x"), text(b"c", b"LowCardinality(String)") + keys)
    return [
        session(b"SELECT * FROM t"),
        session(b"INSERT INTO sink (a, c) FORMAT Native", block(*columns) + block()),
        b"GET /?query=SELECT+1&session_id=a&compress=1 HTTP/1.1\r\nAccept-Encoding: gzip\r\n\r\n",
        b"POST /?query=INSERT+INTO+sink(id)+FORMAT+CSV HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"2\r\n1\n\r\n0\r\n\r\n",
        b"POST / HTTP/1.1\r\nAuthorization: Basic ZGVmYXVsdDo=\r\n"
        b"Content-Encoding: zstd\r\nContent-Length: 1\r\n\r\nx",
    ]


def log_entries() -> list[bytes]:
    digest, merge = "digest=" + "1" * 32, "name=all_0_1_1 cites=4"
    start = [
        "JOIN disk=0000000000000001",
        f"GET_PART token={'7' * 32}\nNEW partition=all {digest} rows=1\nGET_PART\nNEW partition=all {digest}",
        "MERGE_PARTS name=all_0_1_1 replica=r1\nPART name=all_0_0_0\nPART name=all_1_1_0",
    ]
    ends = [
        f"PART_READY {merge}\nPART name=all_0_1_1 {digest}", f"FAILED {merge} text=a%20b", f"CANCEL {merge}",
        f"REASSIGN {merge} replica=r1", "OPTIMIZE\nBARRIER", "DROP_RANGE partition=all",
        "RESET text=y window=2",
        "LEAVE replica=r1 incarnation=000000000000000a",
        "ADOPT disk=0000000000000002\nPART name=all_5_5_0",
        f"CANCEL {merge}\nPART_MISSING name=all_0_0_0 cites=2\n"
        "HAVE name=all_0_0_0 cites=6\nPART name=all_0_0_0",
    ]
    head = "1\nBATCH replica=r1 incarnation=000000000000000a"
    return ["\0".join(f"{head} sequence={i}\n{body}\n" for i, body in enumerate([*start, end])).encode()
            for end in ends]


def parts() -> list[bytes]:
    return [bytes([3, kind, 0]) + bytes(6) + pattern * 48
            for kind in range(21) for pattern in (b"\0", b"\1\1\1\0")]


if __name__ == "__main__":
    for target, make in {"sql": statements, "formats": formats, "packets": packets, "parts": parts,
                         "log_entries": log_entries}.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(make()):
            (folder / f"seed-{number}").write_bytes(seed)
