"""Writes the references of functions and of settings from what a server says of itself."""

import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests"))

from kit.cluster import Cluster, Node  # noqa: E402

FUNCTIONS = """\
# Function reference

`./dev reference` writes this page from `system.functions`. Names mean what they do in ClickHouse;
[Types and functions](functions.md) has the rules that they share. Aliases are in parentheses.
Arguments in brackets are optional, and `...` repeats the one before it. A `time` is a date or a time.
Where no result is given, its type depends on the arguments.
"""
SETTINGS = """\
# Settings

`./dev reference` writes this page from `system.settings` and `system.merge_tree_settings`. Those tables
also list the settings of ClickHouse that are accepted only so that its scripts and schemas run.
"""
# For the files outside compute/functions whose names do not say what their functions are.
TITLES = {"bind": "Conditions: IN", "scope": "Context: the query", "facts": "Context: the server",
          "join_get": "Lookups", "lookup": "Lookups", "hierarchy": "Lookups",
          "lambda": "Arrays: with a lambda"}


def rows(node: Node, sql: str) -> list[list[str]]:
    return [line.replace("|", "\\|").split("\t") for line in node.query(sql + " FORMAT TSVRaw").split("\n")]


def code(text: str) -> str:
    return f"`{text}`" if text else ""


def title_of(family: str) -> str:
    title = TITLES.get(family) or family.replace("_", " ").capitalize()
    return title.replace("Json", "JSON").replace("urls", "URLs")


def functions(node: Node) -> str:
    listed = rows(node, "SELECT name, alias_to, categories, arguments, returned_value FROM system.functions "
                        "WHERE origin = 'System' ORDER BY lower(name), name")
    families: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, alias_to, family, arguments, result in listed:
        aliases = " ".join(code(other[0]) for other in listed if other[1] == name)
        if not alias_to:
            entry = code(name) + (f" ({aliases})" if aliases else "")
            families[title_of(family)][arguments, result].append(entry)
    lines = [FUNCTIONS]
    for family in sorted(families):
        lines += [f"## {family}\n", "| Functions | Arguments | Result |", "|---|---|---|"]
        lines += [f"| {' '.join(names)} | {arguments} | {code(result)} |"
                  for (arguments, result), names in families[family].items()] + [""]
    return "\n".join(lines)


def settings(node: Node) -> str:
    lines = [SETTINGS]
    for title, table in (("Of queries", "settings"), ("Of MergeTree tables", "merge_tree_settings")):
        listed = rows(node, f"SELECT name, default, description FROM system.{table} "
                            "WHERE description NOT LIKE 'Accepted for compatibility%' ORDER BY name")
        lines += [f"## {title}\n", "| Setting | Default | Meaning |", "|---|---|---|"]
        lines += [f"| `{name}` | {code(default)} | {meaning} |" for name, default, meaning in listed] + [""]
    return "\n".join(lines)


def pages(node: Node) -> dict[Path, str]:
    return {ROOT / "docs/function-reference.md": functions(node), ROOT / "docs/settings.md": settings(node)}


if __name__ == "__main__":
    with Cluster(keeper=False) as cluster:
        for path, text in pages(cluster.nodes[0]).items():
            path.write_text(text, encoding="utf-8")
