"""Decides for each of ClickHouse's function names whether ramet agrees with it."""

from dataclasses import dataclass, field

from .answers import Engine, Outcome, compare
from .calls import batches
from .differences import Difference, explain


@dataclass
class Verdict:
    name: str
    family: str
    calls: int = 0
    has_value: bool = False  # some call gives the same value, not NULL, on both
    differences: set[Difference] = field(default_factory=set)
    disagreements: list[Outcome] = field(default_factory=list)

    def agrees(self) -> bool:
        return self.has_value and not self.disagreements


def judge(ramet: Engine, clickhouse: Engine, verdict: Verdict, function: str, forms: list[str]) -> Verdict:
    """`function` is the main name."""
    aggregates = verdict.family == "aggregates"
    for batch in batches(verdict.name, forms, aggregates):
        for outcome in compare(ramet, clickhouse, batch, aggregates):
            verdict.calls += 1
            if outcome.agrees():
                verdict.has_value |= not outcome.ours.code and outcome.ours.value != "\\N"
            elif difference := explain(function, outcome):
                verdict.differences.add(difference)
            else:
                verdict.disagreements.append(outcome)
    return verdict
