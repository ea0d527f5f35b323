"""Reads cases/*.cases, and generates calls from them.

A case is `NAME NAME...: FORM ; FORM...`, and goes on in indented lines. A form is an SQL expression
in which `@` is the function's name; one that begins with `(` is just its arguments. In a form:

    $kind      an argument of a kind in kinds.py: each type, as a column, a constant and Nullable
    $kind=     the same, with the type of the argument before it
    {a | b}    each of these pieces of SQL in turn

An alias has the cases of its function. setup.sql makes the tables that some cases read.
"""

import itertools
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .kinds import KINDS, Sample

MOST_ROWS = 64
PLACE = re.compile(r"\$([a-z][a-z0-9]*)(=?)")
CHOICE = re.compile(r"\{([^{}]* \| [^{}]*)\}")


@dataclass(frozen=True)
class Batch:
    """Calls that one query makes: each expression on each row of the columns c0, c1..."""

    expressions: tuple[str, ...]
    types: tuple[str, ...] = ()
    rows: tuple[tuple[str, ...], ...] = ((),)
    tail: str = ""

    def sql(self) -> str:
        select = "SELECT " + ", ".join(self.expressions)
        if not self.types:
            return select
        # Beside a last column, a row is never mistaken for one tuple.
        columns = "".join(f"c{i} {name}, " for i, name in enumerate(self.types)).replace("'", "\\'")
        rows = ", ".join(f"({', '.join(row)}, 0)" for row in self.rows)
        return f"{select} FROM values('{columns}unused UInt8', {rows}) {self.tail}"

    def describe(self) -> str:
        """The first expression, with its columns' values in their places."""
        def column(match: re.Match) -> str:
            values = dict.fromkeys(row[int(match[1])] for row in self.rows)
            return f"<{', '.join(values)}>::{self.types[int(match[1])]}"

        call = re.sub(r"(?<![a-z0-9:])c([0-9])(?![a-z0-9])", column, self.expressions[0])
        return f"{call} {self.tail}".strip()


def read_cases() -> dict[str, dict[str, list[str]]]:
    """The forms of each name, by family."""
    families: dict[str, dict[str, list[str]]] = {}
    for path in sorted(Path(__file__).with_name("cases").glob("*.cases")):
        names = families[path.stem] = {}
        text = re.sub(r"\n +", " ", re.sub(r"(?m)^#.*\n", "", path.read_text(encoding="utf-8")))
        for line in filter(None, text.splitlines()):
            heads, forms = line.split(": ", 1)
            for name in (name for head in heads.split() for name in spell_out(head, r"\{(.*?)\}", ",")):
                names.setdefault(name, []).extend(form.strip() for form in forms.split(" ; "))
    return families


def spell_out(text: str, pattern: str | re.Pattern, separator: str) -> Iterator[str]:
    choice = re.search(pattern, text)
    if not choice:
        yield text
        return
    for piece in choice[1].split(separator):
        yield from spell_out(text[:choice.start()] + piece + text[choice.end():], pattern, separator)


def type_choices(form: str) -> list[list[Sample]]:
    """Each type of each argument at least once; with several arguments, beside two different others."""
    places = PLACE.findall(form)
    choices = []
    for shift, turn in itertools.product((0, 3), range(max(len(KINDS[kind]) for kind, _ in places))):
        samples: list[Sample] = []
        for i, (kind, same) in enumerate(places):
            samples.append(samples[-1] if same else KINDS[kind][(turn + shift * i) % len(KINDS[kind])])
        if samples not in choices:
            choices.append(samples)
    return choices


def rows_of(samples: list[Sample], aggregates: bool) -> list[tuple[str, ...]]:
    if aggregates:  # a few rows, in which the columns do not rise and fall together
        count = max(len(sample.values) for sample in samples)
        return [tuple(s.values[(row + 2 * i) % len(s.values)] for i, s in enumerate(samples))
                for row in range(count)]
    first, *rows = itertools.product(*(sample.values for sample in samples))
    return [first, *(rows if len(rows) < MOST_ROWS else random.Random(0).sample(rows, MOST_ROWS - 1))]


def fill(form: str, arguments: list[str]) -> str:
    left = iter(arguments)
    return PLACE.sub(lambda _: next(left), form)


def constants(samples: list[Sample], row: tuple[str, ...]) -> list[str]:
    return [value if s.type == "String" else f"CAST({value} AS {s.type})" for s, value in zip(samples, row)]


def batches_of_form(form: str, aggregates: bool) -> Iterator[Batch]:
    choices = type_choices(form)
    columns = [f"c{i}" for i in range(len(choices[0]))]
    call = (fill(form, columns),)
    for samples in choices:
        yield Batch(call, tuple(s.type for s in samples), tuple(rows_of(samples, aggregates)))
    samples, rows = choices[0], tuple(rows_of(choices[0], aggregates))
    types = tuple(sample.type for sample in samples)
    if not re.match("Array|Map|Tuple", types[0]):
        with_null = (*rows[:4], ("NULL", *rows[0][1:]))
        yield Batch(call, (f"Nullable({types[0]})", *types[1:]), with_null)
    if types[0] == "String":
        yield Batch(call, ("LowCardinality(String)", *types[1:]), rows[:4])
    if aggregates:
        yield Batch(call, types, rows, "WHERE 0")
        yield Batch(call, types, rows, "GROUP BY cityHash64(toString(c0)) % 2 AS k ORDER BY k")
        return
    yield Batch(tuple(fill(form, constants(choice, rows_of(choice, False)[0])) for choice in choices))
    if len(samples) > 1:
        yield Batch((fill(form, ["c0", *constants(samples, rows[0])[1:]]),), types[:1],
                    tuple((value,) for value in samples[0].values))
    if not re.match("Array|Map|Tuple", types[0]):
        yield Batch((fill(form, ["NULL", *constants(samples, rows[0])[1:]]),))


def misuse(name: str, forms: list[str]) -> Iterator[Batch]:
    """Calls without arguments, and with one of a type that few functions take."""
    if forms[0].startswith("($") and " OVER " not in forms[0] and "c0" not in forms[0]:
        form = name + next(spell_out(forms[0], CHOICE, " | "))
        samples = type_choices(form)[0]
        yield Batch((f"{name}()",))
        yield Batch((fill(form, ["map(1, [2])", *constants(samples, rows_of(samples, False)[0])[1:]]),))


def batches(name: str, forms: list[str], aggregates: bool) -> Iterator[Batch]:
    whole = [name + form if form.startswith("(") else form.replace("@(", name + "(") for form in forms]
    spelled = [text for form in whole for text in spell_out(form, CHOICE, " | ")]
    for form in filter(PLACE.search, spelled):
        yield from batches_of_form(form, aggregates)
    if plain := tuple(itertools.filterfalse(PLACE.search, spelled)):
        yield Batch(plain)
    yield from misuse(name, forms)
