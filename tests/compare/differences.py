"""Where ramet differs from ClickHouse on purpose. Any other difference is a disagreement."""

import re
from dataclasses import dataclass

from .answers import Outcome


@dataclass(frozen=True, eq=False)
class Difference:
    reason: str
    # Regular expressions: for a whole main name, and for part of "CALL => ramet's answer <> ClickHouse's".
    calls: dict[str, str]


REFUSED = r"error (34|35|36|42|43|44|48|53|62|70|386)$"
VALUE = r"(?!error).*"
MORE_LENIENT = f"=> {VALUE} <> {REFUSED}"
OTHER_VALUE = r"=> .* :: (.*) <> .* :: \1$"
TIMES = "(to|add|sub|from|change|make|date|time|age|plus|minus|format|tumble|DATE).*"
FAR_TIME = r"'(19[05][05]-..-..|1970-01-01|2106-02-07|2149-06-06|2299-12-31)[^',]*'(>| AS)|<-400>"
END_OF_RANGE = r"(1969-12-31|1970-01-01|2106-02-07|2149-06-06|2262-04-11|2299-12-31|0 ::|4294967295 ::)"
EXTREME = r"[<(](255|65535|4294967295|18446744073709551615|-128|-32768|-2147483648|-9223372036854775808"\
          r"|127|32767|2147483647|9223372036854775807|3e38|1e300|-?inf|nan|'-?\d{39,}')(>| AS)"
DIVISIONS = "(intDiv|modulo|positiveModulo).*|gcd|lcm"
COMPARISONS = "(notE|e)quals|(less|greater)(OrEquals)?|is(Not)?DistinctFrom"

DIFFERENCES = [
    Difference(
        "Both refuse a wrong number or type of arguments, but ClickHouse's error code varies by function.",
        {
            ".*": rf"=> error (42|43|44|70|386) <> {REFUSED}|map\(1, \[2\]\).* => error \d+ <> {REFUSED}",
            "sleep.*|dictGet.*": f"=> error (36|53) <> {REFUSED}",
        }),
    Difference(
        "ramet refuses some calls that mean nothing, and that ClickHouse answers.",
        {
            "arrayZip.*|(java|hive)Hash": r"\(\) => error 42",
            "to(DateTime64|Decimal.*)OrDefault": r"\(map\(1",
        }),
    Difference(
        "Both refuse a value that is not a size, a date or a number, with different codes.",
        {
            "parseReadableSize|toModifiedJulianDay|accurateCast": r"=> error \d+ <> error \d+$",
        }),
    Difference(
        "ramet answers some calls that ClickHouse refuses for their types, such as a Map for an array, a "
        "Date32 for a Date, a column for a constant, or Int64 beside Float64.",
        {
            ".*": rf"map\(1, \[2\]\).* {MORE_LENIENT}",
            "hex|bin|minus|monthName|quantile(Exact)?": f"Date32.* {MORE_LENIENT}",
            "(L.*|cosine)Distance|L.*Normalize|divide|and|or|xor|if|range|is(Not)?DistinctFrom"
            "|(to|from)UTCTimestamp|compareSubstrings|pointInEllipses|toIPv4|encrypt": MORE_LENIENT,
        }),
    Difference(
        "ramet reads more forms of text: `::ffff:10.1.2.3` as an IPv4, a DateTime with a fraction, "
        "`$.a.*` as a JSON path, `{0}}}` in `format`, and \"and\" between durations.",
        {
            "(to)?IPv4.*": "'::ffff:10.1.2.3'",
            "toDateTimeOr.*": r"\.891'",
            "JSON_.*|format|parseTimeDelta": MORE_LENIENT,
        }),
    Difference(
        "A NULL argument gives NULL, or the empty value of an Array or a Tuple, which cannot be Nullable. "
        "ClickHouse may fail, have a Nullable Tuple, or compute on the default behind the NULL.",
        {
            ".*": rf"(NULL>::Nullable|[( ]NULL[,)]).* => {VALUE} <> (error \d+|.* :: Array.*)$"
            r"|:: Nullable\(Tuple\(",
            "dictGet": r"Nullable.* <> error 1$",
            "isIPAddressInRange": "<NULL>",
        }),
    Difference(
        "A result of the same value may differ in being LowCardinality or Nullable, or in the type of a "
        "NULL.",
        {
            ".*": r"NULL.* => \\N :: .* <> \\N ::",
            "(global)?(Not|not)?[iI]n|map|isIPAddressInRange|uniqCombined(64)?": r"=> (.*) :: .* <> \1 :: ",
        }),
    Difference(
        "A constant pattern is checked once, even if every row is NULL, and a replacement when it is "
        "used.",
        {
            ".*": r"<NULL>.* => error (36|427) <> \\N",
            "replaceRegexp.*": rf"\\3'\) {MORE_LENIENT}",
        }),
    Difference(
        "A date or time beyond the range of the result's type stops at the end of that range. In "
        "ClickHouse it wraps around, or is an error.",
        {
            TIMES: f"({FAR_TIME}).* => {END_OF_RANGE}|'(2149-06-06|2299-12-31)[^',]*'(>| AS).* => {VALUE} <>",
            "timeSlots|(to|from)UTCTimestamp": FAR_TIME,
            "change.*": "=> 1900-01-01.* <> 00",
        }),
    Difference(
        "A number that does not fit the result's type wraps around. ClickHouse gives another such value, "
        "or an error.",
        {
            r"round.*|floor|ceil|trunc|intExp10|toU?Int\d+|toDecimal(String|256)|" + DIVISIONS: EXTREME,
            r"toUInt\d+": "=> error 70 <> error 407",
            "tupleIntDiv.*": r"<\(255,7\)>",
        }),
    Difference(
        "Integers of different signs, and integers beside Decimals, are divided and compared by their "
        "true values. ClickHouse converts one of them first.",
        {
            DIVISIONS: r"UInt(32|64).*[<(]-\d|[<(]-\d.*UInt(32|64)",
            COMPARISONS: "<> error 407",
            "has|indexOf|countEqual": r"615,1\]>.*<-1>",
        }),
    Difference(
        "NaN and NULL sort after all other values, also within arrays and as keys.",
        {
            "groupArraySorted": "nan",
            "max|(sum|min|max)Map.*": "NULL",
        }),
    Difference(
        "Estimates are ramet's own, and distances on the Earth are exact where ClickHouse approximates.",
        {
            "uniq.*": "UUID",
            "quantiles?TDigestWeighted|greatCircle.*|geoDistance": OTHER_VALUE,
        }),
    Difference(
        "The quantile of a Decimal of over 18 digits is a Float64, and `arrayIntersect` gives the common "
        "type of its arrays, not the narrowest.",
        {
            "quantile.*": r"Decimal\(38",
            "arrayIntersect": r"=> (.*) :: .* <> \1 :: ",
        }),
    Difference(
        "ClickHouse's answer contradicts the function's meaning, and ramet does not follow it.",
        {
            # It parses an unused ''.
            ".*": r"LowCardinality\(String\).* => (?!error).* <> error (6|41|67[56])$",
            "has(Any|All|Substr)|arrayIntersect": "NULL",  # it takes a NULL for the 0 behind it
            # It loses repeated values.
            "arraySymmetricDifference": r"\[3,1,2,3\]|6,6|7,-15,0,7|'b','a'|1,NULL|\[1,2\],",
            "dateDiff|age": r"'hour'.*(Berlin|Kolkata)|'week'.*'19[05]",  # it adds a zone's offset, or a week
            "age": "'week'",  # it is a week off, by the days of the month
            "toDaysSinceYearZero": "Berlin|Kolkata",  # it ignores the zone
            "dateTrunc|toTimeWithFixedDate|toUnixTimestamp64Second": "1955",  # it rounds up before 1970
            "avgWeighted": r"Float\d\d, <",  # it drops fractions beside an integer weight
            "arrayAvg": "Decimal",  # it drops fractions
            # It takes values in the order of its storage.
            "groupArrayLast|subBitmap|deltaSumTimestamp": OTHER_VALUE,
            "(try)?[dD]ecrypt": "<''>.*'y'",  # it does not authenticate an empty text
            "toDecimalString": r"<> -?\d+\. ::",  # it ends with a point, and does not round
            "editDistanceUTF8": "<''>",  # it counts bytes
            "replaceRegexpAll": r"Größe.*d\*",  # an empty match splits a character
            "compareSubstrings": "Größe",  # its bytes are signed
            "substringUTF8": r"<-(3|20)>::Int8, <-",
            "netloc": "#|/only",
            "portRFC": r"\[2001",
            "toDateTime64OrNull": "<''>",
            "lgamma": "<> nan",
            "pow|printf|formatReadableTimeDelta|midpoint|avg2": EXTREME,
        }),
]


def explain(function: str, outcome: Outcome) -> Difference | None:
    text = f"{outcome.call.describe()} => {outcome.ours} <> {outcome.theirs}"
    return next((known for known in DIFFERENCES for functions, pattern in known.calls.items()
                 if re.fullmatch(functions, function) and re.search(pattern, text)), None)
