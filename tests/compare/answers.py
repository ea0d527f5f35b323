"""Asks ramet and ClickHouse for the results of calls, and finds those that differ."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from kit.client import ServerError

from .calls import Batch

# Takes a statement. Gives its output, or the error's text.
Engine = Callable[[str], bytes | str]
# The codes with which a call is refused for its arguments' number, types or constancy.
REFUSALS = {34, 35, 36, 42, 43, 44, 48, 53, 70, 386}
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e-?\d+)?)")


@dataclass(frozen=True)
class Answer:
    type: str = ""
    value: str = ""
    code: int = 0

    def __str__(self) -> str:
        return f"error {self.code}" if self.code else f"{self.value} :: {self.type}"


@dataclass(frozen=True)
class Outcome:
    call: Batch
    ours: Answer
    theirs: Answer

    def agrees(self) -> bool:
        ours, theirs = self.ours, self.theirs
        if (ours.code, ours.type) != (theirs.code, theirs.type):
            return False
        return ours.value == theirs.value or "Float" in ours.type and nearly_equal(ours, theirs)


def nearly_equal(ours: Answer, theirs: Answer) -> bool:
    """Floats depend on the order of operations, and ClickHouse approximates exp and log."""
    left, right = NUMBER.split(ours.value), NUMBER.split(theirs.value)
    margin = 1e-5 if "Float32" in ours.type else 1e-8
    return left[::2] == right[::2] and all(
        math.isclose(float(a), float(b), rel_tol=margin, abs_tol=1e-12)
        for a, b in zip(left[1::2], right[1::2]))


def ask(engine: Engine, batch: Batch) -> list[Answer]:
    """An answer for each row and expression, or one error."""
    output = engine(batch.sql() + " FORMAT TSVWithNamesAndTypes")
    if isinstance(output, str):
        return [Answer(code=ServerError(output).code)]
    _, types, *rows = output.decode(errors="backslashreplace").split("\n")[:-1]
    names = types.replace("\\'", "'").split("\t")
    return [Answer(name, value) for row in rows for name, value in zip(names, row.split("\t"))]


def compare(ramet: Engine, clickhouse: Engine, batch: Batch, aggregates: bool) -> Iterator[Outcome]:
    ours, theirs = ask(ramet, batch), ask(clickhouse, batch)
    if len(batch.expressions) > 1:
        calls = [replace(batch, expressions=(expression,)) for expression in batch.expressions]
    else:
        calls = [batch] if aggregates else [replace(batch, rows=(row,)) for row in batch.rows]
    codes = [answers[0].code for answers in (ours, theirs) if answers]
    refused = len(batch.expressions) == 1 and any(code in REFUSALS - {36, 70} for code in codes)
    if len(calls) > 1 and any(codes) and not refused:  # one failing call hides the others
        for call in calls:
            yield from compare(ramet, clickhouse, call, aggregates)
    elif len(ours) == len(theirs) == len(calls):
        yield from map(Outcome, calls, ours, theirs)
    else:
        yield Outcome(batch, joined(ours), joined(theirs))


def joined(answers: list[Answer]) -> Answer:
    return replace(answers[0], value="; ".join(a.value for a in answers)) if answers else Answer()
