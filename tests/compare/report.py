"""Writes docs/compatibility.md, and the list of the functions that ramet refuses by name."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable

from .answers import Engine
from .differences import DIFFERENCES
from .engines import table
from .verdicts import Verdict

LISTS = {"data_type_families": "Types", "table_functions": "Table functions", "settings": "Settings",
         "merge_tree_settings": "MergeTree settings"}
# An alias may work without being listed.
PROBES = {"data_type_families": "SELECT defaultValueOfTypeName('{}')", "settings": "SELECT getSetting('{}')"}

INTRODUCTION = """\
# Compatibility with ClickHouse 26.7

`./dev compare` writes this page. It calls each function on ramet and on ClickHouse with generated
arguments: columns and constants, NULLs, empty and extreme values, and each width of number. A name
agrees if all its calls give the same value and type or the same error code, apart from the
[differences on purpose](#different-on-purpose), and at least one gives a value. Floats may differ by
one part in 10^8, or in 10^5 for `Float32`. For a function of chance, of the clock or of the server, a
property of the value is compared. ClickHouse runs with `use_variant_as_common_type = 0`.
"""


def paragraph(text: str, indent: str = "") -> str:
    lines = textwrap.fill(text, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return lines.replace("\0", " ")


def code(names: Iterable[str]) -> str:
    ordered = sorted(names, key=lambda name: (name.lower(), name))
    return " ".join(f"`{name}`".replace(" ", "\0") for name in ordered)  # never wrapped within


def grouped(pairs: Iterable[tuple[str, str]]) -> str:
    groups = defaultdict(list)
    for group, name in pairs:
        groups[group].append(name)
    return "\n".join(paragraph(f"- **{group}:** {code(groups[group])}", "  ") for group in sorted(groups))


def on_purpose(verdicts: list[Verdict]) -> str:
    items = []
    for difference in DIFFERENCES:
        names = [verdict.name for verdict in verdicts if difference in verdict.differences]
        which = code(names) if len(names) <= 50 else f"{len(names)} names"
        items += [paragraph(f"- {difference.reason} ({which})", "  ")] if names else []
    return "\n".join(items)


def other_lists(ramet: Engine, clickhouse: Engine) -> tuple[list[str], list[str]]:
    """Rows of the summary, and sections."""
    rows, sections = [], []
    for name, title in LISTS.items():
        ours, theirs = ({row[0] for row in table(engine, f"SELECT name FROM system.{name}")}
                        for engine in (ramet, clickhouse))
        probe = PROBES.get(name)
        missing = {one for one in theirs - ours if not probe or isinstance(ramet(probe.format(one)), str)}
        rows.append(f"| {title} | {len(theirs)} | {len(theirs - missing)} | not compared |")
        if missing:
            sections += [f"## Missing {title.lower()}", paragraph(code(missing))]
    return rows, sections


def page(ramet: Engine, clickhouse: Engine, verdicts: list[Verdict], missing: dict[str, str]) -> str:
    """`missing` has the category of each name that ramet lacks."""
    agreeing = [verdict for verdict in verdicts if verdict.agrees()]
    others = [verdict.name for verdict in verdicts if not verdict.agrees()]
    plain = sum(verdict.differences <= {DIFFERENCES[0]} for verdict in agreeing)
    rows, sections = other_lists(ramet, clickhouse)
    summary = ["| Names of | In ClickHouse | Also in ramet | Agree |", "|---|---|---|---|",
               f"| Functions | {len(verdicts) + len(missing)} | {len(verdicts)} | {len(agreeing)} |", *rows]
    return "\n\n".join([
        INTRODUCTION.strip(), "\n".join(summary),
        "## Supported functions", paragraph(
            f"These agree, in a run of {sum(v.calls for v in verdicts):,} calls. {plain:,} of them meet no "
            "difference on purpose but the first, the code with which a wrong call is refused."),
        grouped((verdict.family.capitalize(), verdict.name) for verdict in agreeing),
        paragraph(f"These exist, but no call gives the same value, or some call differs: {code(others)}"),
        "## Different on purpose", "`tests/compare/differences.py` has the calls that each of these covers.",
        on_purpose(verdicts),
        "## Missing functions", "Each is refused as not implemented.",
        grouped((category or "Other", name) for name, category in missing.items()), *sections]) + "\n"


def missing_names(missing: Iterable[str]) -> str:
    names = "\n".join(f'"{line} "' for line in textwrap.wrap(" ".join(sorted(missing)), 97))
    return f"// ClickHouse's functions that ramet lacks. `./dev compare` writes this file.\n{names}\n"
