"""The two sides, each one process for the whole run."""

import contextlib
import hashlib
import http.client
import pickle
from collections.abc import Iterator
from pathlib import Path

from kit.client import ServerError
from kit.cluster import Cluster
from kit.oracle import Oracle

from .answers import Engine

SETTINGS = """max_threads = 1, max_memory_usage = 1000000000, max_execution_time = 10,
    use_variant_as_common_type = 0, allow_suspicious_low_cardinality_types = 1, compile_expressions = 0"""
SETUP = Path(__file__).with_name("cases").joinpath("setup.sql").read_text()


@contextlib.contextmanager
def ramet() -> Iterator[Engine]:
    with Cluster(keeper=False) as cluster:
        node = cluster.nodes[0]
        for statement in SETUP.splitlines():
            node.query(statement)

        def run(sql: str) -> bytes | str:
            try:
                return node.request(sql, timeout=20, max_memory_usage=10**9, log_queries=0).body
            except ServerError as error:
                return str(error)
            except (OSError, http.client.HTTPException):
                node.kill()
                node.start()
                return "The server died or hung"

        yield run


@contextlib.contextmanager
def clickhouse(cache: Path) -> Iterator[Engine]:
    """Its version is pinned, so its answers are kept from run to run."""
    known: dict[bytes, bytes | str] = pickle.loads(cache.read_bytes()) if cache.exists() else {}
    with contextlib.closing(Oracle()) as oracle:
        for statement in (f"SET {SETTINGS}", *SETUP.splitlines()):
            oracle.raw(statement)

        def run(sql: str) -> bytes | str:
            key = hashlib.sha1((SETTINGS + SETUP + sql).encode()).digest()
            if key not in known:
                try:
                    known[key] = oracle.raw(sql)
                except ServerError as error:
                    known[key] = str(error)[:300]
            return known[key]

        try:
            yield run
        finally:
            cache.write_bytes(pickle.dumps(known))


def table(engine: Engine, sql: str) -> list[list[str]]:
    output = engine(sql)
    if isinstance(output, str):
        raise SystemExit(f"{sql}: {output}")
    return [line.split("\t") for line in output.decode().splitlines()]
