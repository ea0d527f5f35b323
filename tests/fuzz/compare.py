"""Runs random queries on one server and on three shards, and prints those that answer differently."""

import argparse
import math
import re
import sys
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from fuzz.queries import COLUMNS, ROWS, Generator  # noqa: E402
from kit.client import ServerError  # noqa: E402
from kit.cluster import Cluster  # noqa: E402
from kit.oracle import Oracle  # noqa: E402

Engine = Callable[[str], str]
DECLARED = "(" + ", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items()) + ")"
STORED = "ENGINE = MergeTree PARTITION BY k % 2 ORDER BY (k, id) SETTINGS index_granularity = 8"
QUERIES_PER_LOAD = 500
# ClickHouse's answer is the one that it gives without rewriting the query.
UNOPTIMISED = """optimize_arithmetic_operations_in_aggregate_functions = 0,
    query_plan_enable_optimizations = 0,
    optimize_aggregators_of_group_by_keys = 0, optimize_injective_functions_in_group_by = 0,
    optimize_group_by_function_keys = 0, optimize_redundant_functions_in_order_by = 0,
    optimize_rewrite_aggregate_function_with_if = 0, optimize_rewrite_array_exists_to_has = 0,
    optimize_injective_functions_inside_uniq = 0, compile_expressions = 0, use_variant_as_common_type = 0,
    optimize_move_to_prewhere = 0, optimize_functions_to_subcolumns = 0, max_threads = 1"""


def load(cluster: Cluster, oracle: Oracle | None, generator: Generator) -> dict[str, Engine]:
    node = cluster.nodes[0]
    for database in ("one", "shard", "sharded"):
        cluster.everywhere(f"DROP DATABASE IF EXISTS {database}")
        cluster.everywhere(f"CREATE DATABASE {database}")
    engines: dict[str, Engine] = {
        "one server": lambda sql: node.query(sql, database="one"),
        "three shards": lambda sql: node.query(sql, database="sharded", distributed_foreground_insert=1),
    }
    if oracle:
        engines["ClickHouse"] = oracle.query
    for table in ROWS:
        node.query(f"CREATE TABLE one.{table} {DECLARED} {STORED}")
        cluster.everywhere(f"CREATE TABLE shard.{table} {DECLARED} {STORED}")
        sharded = f"ENGINE = Distributed(main, shard, {table}, k)"
        cluster.everywhere(f"CREATE TABLE sharded.{table} {DECLARED} {sharded}")
        if oracle:
            oracle.query(f"CREATE OR REPLACE TABLE {table} {DECLARED} ENGINE = Memory")
        values = generator.values(table)
        for engine in engines.values():
            engine(f"INSERT INTO {table} VALUES {values}")
    return engines


def rounded(match: re.Match) -> str:
    """Floats depend on the order in which they were added, and zeros may have either sign."""
    return f"{float(match[0]) + 0:.9g}" if math.isfinite(float(match[0])) else match[0]


def answer(engine: Engine, sql: str) -> list[str] | ServerError:
    try:
        text = engine(sql + " FORMAT TSVWithNamesAndTypes")
    except ServerError as error:
        return error
    # LowCardinality changes no value, and the two infer it in different places.
    _, types, *rows = re.sub(r"-?\d+\.\d{7,}|-0(?![.\d])", rounded, text).split("\n")
    types = re.sub(r"LowCardinality\((\w+|\w+\(\w+\))\)", r"\1", types)
    types = types.replace("DateTime(\\'UTC\\')", "DateTime")  # groupUniqArray drops it there
    return [types, *(rows if " LIMIT " in sql else sorted(rows))]


def difference(engines: dict[str, Engine], sql: str) -> tuple[str, bool]:
    """How the answers differ, or ''; and whether the query fails."""
    (first_name, first), *others = [(name, answer(engine, sql)) for name, engine in engines.items()]
    for name, other in others:
        if name == "ClickHouse" and isinstance(other, ServerError) and "(NOT_IMPLEMENTED)" in str(other):
            return "", True
        if isinstance(first, ServerError) != isinstance(other, ServerError):
            failed, error = (first_name, first) if isinstance(first, ServerError) else (name, other)
            return f"  {failed} alone: {str(error)[:200]}", True
        if isinstance(first, list) and isinstance(other, list) and first != other:
            ours, theirs = next(pair for pair in zip_longest(first, other) if pair[0] != pair[1])
            return f"  {first_name}: {ours!r}\n  {name}: {theirs!r}", False
    return "", isinstance(first, ServerError)


def smallest(engines: dict[str, Engine], generator: Generator, sql: str) -> str:
    for piece in sorted(generator.pieces, key=len):
        smaller = "SELECT id, " + re.sub(r"\b[lr]\.", "", piece) + " FROM t"
        if difference(engines, smaller)[0]:
            return smaller
    return sql


def run(cluster: Cluster, seed: int, count: int, oracle: Oracle | None = None) -> tuple[list[str], int]:
    """The differences, and how many queries failed everywhere or are not implemented in ClickHouse."""
    generator, reports, failures = Generator(seed), [], 0
    for number in range(count):
        if number % QUERIES_PER_LOAD == 0:
            engines = load(cluster, oracle, generator)
        sql = generator.query()
        found, failed = difference(engines, sql)
        failures += failed and not found
        if found:
            smaller = smallest(engines, generator, sql)
            found = difference(engines, smaller)[0] or found
            reports.append(f"seed {seed}, query {number}: {smaller}\n{found}")
            print(reports[-1], flush=True)
    return reports, failures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--clickhouse", action="store_true", help="compare with ClickHouse 26.7 too")
    options = parser.parse_args()
    oracle = Oracle() if options.clickhouse else None
    if oracle:
        oracle.query(f"SET {UNOPTIMISED}")
    with Cluster(3, 1) as cluster:
        reports, failures = run(cluster, options.seed, options.queries, oracle)
    if oracle:
        oracle.close()
    agreeing = options.queries - len(reports) - failures
    print(f"{agreeing} agree, {failures} have no answer, {len(reports)} differ")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
