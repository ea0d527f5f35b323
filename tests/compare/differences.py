"""Where ramet differs from ClickHouse on purpose. Any other difference is a disagreement."""

import re
from dataclasses import dataclass

from .answers import Outcome


@dataclass(frozen=True)
class Difference:
    reason: str
    functions: str  # these two are regular expressions: for the whole main name,
    outcome: str  # and for part of "CALL => ramet's answer <> ClickHouse's answer"


REFUSED = "error (34|35|36|42|43|44|48|53|62|70|386)"
VALUE = "(?!error).*"
EARLIEST_OR_LATEST = "(1969-12-31|1970-01-01|2106-02-07|2149-06-06|2262-04-11|2299-12-31|0 ::|4294967295 ::)"

DIFFERENCES = [
    Difference("Both refuse a wrong number or type of arguments, but ClickHouse's error code varies by function.",
               ".*", f"=> error (42|43|44|70|386) <> {REFUSED}$"),
    Difference("A Map is taken wherever an array is.", ".*", rf"map\(1, \[2\]\).* => {VALUE} <> {REFUSED}$"),
    Difference("A NULL argument gives NULL, or the empty value of a type that cannot be Nullable, as Array and "
               "Tuple cannot. ClickHouse may fail, have a Nullable Tuple, or compute on the default behind the NULL.",
               ".*", rf"(NULL>::Nullable|\(NULL).* => {VALUE} <> (error \d+|.* :: Array.*)$|:: Nullable\(Tuple\("),
    Difference("A bad constant pattern is an error even if every row is NULL.",
               ".*", r"<NULL>.* => error (36|427) <> \\N"),
    Difference("A date or time beyond the range of the result's type stops at the end of that range. In "
               "ClickHouse it wraps around, or is an error.",
               "(to|add|sub|from|change|make|date|time|age|plus|minus|format|tumble|YYYY).*",
               f"(19[05][05]-..-..|2149-06-06|2106-02-07|1970-01-01|-400|2299).* => {EARLIEST_OR_LATEST}"
               "|2149-06-06|2299-12-31"),
]


def explain(function: str, outcome: Outcome) -> Difference | None:
    text = f"{outcome.call.describe()} => {outcome.ours} <> {outcome.theirs}"
    return next((known for known in DIFFERENCES
                 if re.fullmatch(known.functions, function) and re.search(known.outcome, text)), None)
