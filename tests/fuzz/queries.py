"""Random tables and queries from a seed. Each query has one right answer, up to the order of rows."""

import random
import re

COLUMNS = {
    "id": ("UInt32", "int"),
    "k": ("UInt8", "int"),
    "i": ("Int32", "int"),
    "n": ("Nullable(Int16)", "int"),
    "f": ("Float64", "float"),
    "g": ("Nullable(Float32)", "float"),
    "s": ("String", "text"),
    "c": ("LowCardinality(String)", "text"),
    "ns": ("Nullable(String)", "text"),
    "d": ("Date", "date"),
    "old": ("Date32", "date"),
    "ts": ("DateTime('UTC')", "time"),
    "m": ("Decimal(12, 2)", "decimal"),
    "nm": ("Nullable(Decimal(20, 3))", "decimal"),
    "a": ("Array(Int16)", "array"),
    "kv": ("Map(String, Int32)", "map"),
}
ROWS = {"t": 120, "u": 25}
WORDS = ["", "a", "b", "ab", "Abc", "a,b", " x ", "10", "-3", "abab", "it\\'s"]

# <kind> stands for an expression, <!kind> for one that is never NULL, and <#kind> for a literal.
SCALARS = {
    "int": """toInt64(<int> + <int>); toInt64(<int> - <int>); toInt64(<int> * <#int>); toInt32(<int>) % 7;
        intDiv(toInt64(<int>), 3); toInt64(abs(<int>)); -toInt32(<int>); toInt64(length(<text>));
        toInt64(length(<array>)); <array>[<#small>]; <map>[<#text>]; toInt32(bitAnd(<int>, 12));
        sign(<int>); toYear(<date>); toDayOfWeek(<date>); toMonth(<date>); toHour(<time>);
        toISOWeek(<date>); toWeek(<date>, <#small>); dateDiff('day', <date>, <date>);
        dateDiff('month', <time>, <time>); toInt64(position(<text>, <#text>)); toInt32OrNull(<text>);
        toInt32OrZero(<text>); toInt64(<decimal>); arraySum(<array>); arrayMax(<array>);
        arrayCount(x -> x > <int>, <array>); toInt64(indexOf(<array>, <#int>));
        arrayFirst(x -> x < <!int>, <array>); round(toInt32(<int>), -1); toUInt8(<bool>);
        (<int>, <text>).1; arrayFold((r, x) -> toInt64(r * 2 + x), <array>, toInt64(<!int>));
        toUInt16(cityHash64(<text>) % 100)""",
    "float": """<float> + <float>; <float> - <int>; <float> * <#float>; <int> / 4; round(<float>);
        floor(<float>); abs(<float>); toFloat64(<int>); ceil(toFloat64(<decimal>))""",
    "decimal": """toDecimal128(<decimal>, 3) + <decimal>; toDecimal128(<decimal>, 3) - <int>;
        toDecimal128(<decimal>, 3) * <#int>; toDecimal128(<decimal>, 2) * toDecimal32('1.5', 1);
        <decimal> / 7; round(<decimal>, 1); floor(<decimal>); -abs(<decimal>); toDecimal128(<int>, 1);
        roundBankers(<decimal>, 1)""",
    "text": """concat(<text>, <text>); upper(<text>); lower(<text>); substring(<text>, <#small>, <#small>);
        toString(<int>); toString(<decimal>); toString(<date>); toString(<array>); reverse(<text>);
        trimBoth(<text>); replaceAll(<text>, 'a', <#text>); left(<text>, <#small>);
        splitByChar(',', <!text>)[<#small>];
        arrayStringConcat(arrayMap(x -> concat(toString(x), <!text>), <array>), '-'); hex(<text>);
        formatDateTime(<time>, '%y %m %d %H'); extract(<text>, '[a-z]+'); substringIndex(<text>, 'b', -1)""",
    "date": """<date> + <#small>; <date> - INTERVAL <#small> MONTH; toDate(<time>);
        addWeeks(<date>, <#small>); toStartOfMonth(<time>); toMonday(<time>); toDate32(<date>)""",
    "time": """<time> + <#int>; <time> + INTERVAL <#small> DAY; toStartOfHour(<time>);
        toStartOfDay(<time>); toStartOfInterval(<time>, INTERVAL 20 MINUTE)""",
    "array": """arrayMap(x -> toInt32(x + <!int>), <array>); arrayFilter(x -> x != <int>, <array>);
        arraySort(<array>); arraySort(x -> -x, <array>); arrayReverse(<array>);
        arrayConcat(<array>, <array>); arraySlice(<array>, <#small>, 2); arrayDistinct(<array>);
        arrayCumSum(<array>); arrayCompact(<array>); [toInt64(<!int>), <#int>];
        arrayPushBack(<array>, <#int>); mapValues(<map>)""",
    "map": """mapFilter((x, y) -> y > <!int>, <map>); map(<#text>, toInt32(<!int>));
        mapApply((x, y) -> (upper(x), y), <map>)""",
    "bool": """<int> <#order> <int>; <int> <#order> <#int>; <text> <#order> <text>;
        <text> <#order> <#text>; <float> <#order> <int>; <decimal> <#order> <decimal>;
        <decimal> <#order> <int>; <date> <#order> <date>; <date> <#order> '2024-02-10';
        <time> <#order> <time>; <bool> AND <bool>; <bool> OR <bool>; NOT (<bool>); xor(<bool>, <bool>);
        <int> IS NULL; <text> IS NOT NULL; <int> BETWEEN <#int> AND <#int>;
        <int> IN (<#int>, <#int>, <#int>); <text> NOT IN (<#text>, <#text>); <text> LIKE '%b%';
        <text> ILIKE 'a%'; (<!int>, <!text>) <#order> (<#int>, <#text>); has(<array>, <#int>);
        empty(<text>); arrayExists(x -> x = <int>, <array>); mapContains(<map>, <#text>);
        startsWith(<text>, <#text>)""",
}
# For every kind but arrays and maps.
CHOICES = """if(<bool>, <same>, <same>); multiIf(<bool>, <same>, <bool>, <same>, <same>);
    coalesce(<same>, <same>); if(<bool>, <same>, NULL); nullIf(<same>, <same>); greatest(<same>, <same>);
    least(<same>, <same>); CASE <!int> WHEN 1 THEN <same> WHEN 2 THEN <same> ELSE <same> END"""
WINDOW_AGGREGATES = """count(); count(<any>); sum(<int>); sum(<decimal>); min(<any>); max(<any>);
    avg(<int>); uniqExact(<any>); countIf(<bool>); sumIf(<int>, <bool>); sum(<float>)"""
AGGREGATES = (
    WINDOW_AGGREGATES
    + """; count(DISTINCT <any>); sumDistinct(<int>); maxOrNull(<any>); minIf(<any>, <bool>); uniq(<int>);
    argMax(<!text>, id); argMin(<!int>, id); arraySort(groupArray(<any>));
    arraySort(groupUniqArray(<any>)); quantileExact(0.3)(<int>); median(<int>); sumArray(<array>);
    maxArray(<array>); groupBitXor(toUInt8(<int>)); sumMap(<map>); sumForEach(<array>);
    finalizeAggregation(sumState(<int>)); avgOrDefault(<float>); groupArraySorted(3)(<!int>);
    avg(<decimal>)"""
)
PLAIN_KINDS = ["int", "int", "float", "decimal", "text", "text", "date", "time", "bool"]
EDGES = "UNBOUNDED PRECEDING,3 PRECEDING,1 PRECEDING,CURRENT ROW,2 FOLLOWING,UNBOUNDED FOLLOWING".split(",")


def options(text: str) -> list[str]:
    return [option.strip() for option in text.split(";")]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.sources = [""]  # what stands before a column's name
        self.pieces: list[str] = []  # every expression of the last query, to find a small one that differs

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def literal(self, kind: str) -> str:
        number = self.random.randint
        if kind == "order":
            return self.pick(["=", "!=", "<", "<=", ">", ">="])
        if kind == "small":
            return str(number(1, 4))
        if kind == "int":
            return str(self.pick([number(0, 5), number(-9, 9), number(-300, 300)]))
        if kind in ("float", "decimal"):
            return str(number(-40, 40) / 4)
        if kind == "text":
            return f"'{self.pick(WORDS)}'"
        if kind == "array":
            return "[" + ", ".join(self.literal("int") for _ in range(number(0, 4))) + "]"
        if kind == "map":
            keys = self.random.sample(WORDS[:4], number(0, 3))
            return "{" + ", ".join(f"'{key}': {self.literal('int')}" for key in keys) + "}"
        day = f"{self.pick([2023, 2024, 2024])}-{self.pick([1, 2, 12]):02}-{self.pick([1, 2, 10, 28]):02}"
        return f"'{day}'" if kind == "date" else f"'{day} {number(0, 23):02}:{number(0, 59):02}:07'"

    def cell(self, name: str, row: int) -> str:
        column_type, kind = COLUMNS[name]
        if name in ("id", "k"):
            return str(row if name == "id" else self.random.randint(0, 6))
        if "Nullable" in column_type and self.chance(0.25):
            return "NULL"
        return self.literal(kind).replace("2023", "1961") if name == "old" else self.literal(kind)

    def values(self, table: str) -> str:
        rows = (", ".join(self.cell(name, row) for name in COLUMNS) for row in range(ROWS[table]))
        return ", ".join(f"({row})" for row in rows)

    def fill(self, template: str, depth: int, same: str = "") -> str:
        def replace(match: re.Match) -> str:
            mark, kind = match.groups()
            kind = same if kind == "same" else self.pick(PLAIN_KINDS) if kind == "any" else kind
            if mark == "#":
                return self.literal(kind)
            text = self.expression(kind, depth)
            return f"ifNull({text}, {self.literal(kind)})" if mark == "!" else text

        return re.sub(r"<([#!]?)([a-z]+)>", replace, template)

    def expression(self, kind: str, depth: int = 2) -> str:
        if kind != "bool" and (depth <= 0 or self.chance(0.25)):
            names = [name for name in COLUMNS if COLUMNS[name][1] == kind]
            return self.pick(self.sources) + self.pick(names)
        chooses = kind not in ("array", "map") and depth > 0 and self.chance(0.2)
        templates = CHOICES if chooses else SCALARS[kind]
        usable = [option for option in options(templates) if depth > 0 or "<bool>" not in option]
        self.pieces.append("(" + self.fill(self.pick(usable), depth - 1, kind) + ")")
        return self.pieces[-1]

    def several(self, make, most: int) -> list[str]:
        return [make() for _ in range(self.random.randint(1, most))]

    def scalar(self) -> str:
        return self.expression(self.pick([*PLAIN_KINDS, "array", "map"]), self.random.randint(0, 3))

    def key(self) -> str:
        kinds = [kind for kind in PLAIN_KINDS if kind != "float"]
        return self.expression(self.pick(kinds), self.random.randint(0, 1))

    def where(self) -> str:
        if self.chance(0.1):
            value = self.expression("int", 0)
            test = self.pick(["GLOBAL IN", "GLOBAL NOT IN"])
            return f" WHERE {value} {test} (SELECT {self.pick('kin')} FROM u WHERE id < 9)"
        return f" WHERE {self.expression('bool')}" if self.chance(0.6) else ""

    def join(self) -> str:
        kind = self.pick(["INNER", "LEFT", "RIGHT", "FULL", "LEFT SEMI", "LEFT ANTI", "CROSS"])
        pairs = options("l.k = r.k; l.id = r.id; l.n = r.n; l.i = r.n; l.s = r.c; l.ns = r.ns; l.d = r.d")
        alternative, *keys = self.random.sample(pairs, self.pick([2, 2, 3]))
        condition = " AND ".join(keys)
        if self.chance(0.25):
            condition = f"({condition} OR {alternative})"
        if kind != "CROSS" and self.chance(0.3):
            condition += " AND " + self.pick(["l.i < r.i", "r.k > 2", "l.id % 2 = 0", "l.s != r.s"])
        # Which row of the right side a SEMI join shows is not defined.
        self.sources = ["l."] if kind.startswith("LEFT ") else ["l.", "r."]
        # Each shard would add the right side's rows that match none of its own.
        left = "(SELECT * FROM t)" if kind in ("RIGHT", "FULL") else "t"
        return f"{left} AS l GLOBAL {kind} JOIN u AS r" + ("" if kind == "CROSS" else f" ON {condition}")

    def window(self) -> str:
        partition = f"PARTITION BY {self.key()} " if self.chance(0.7) else ""
        direction = self.pick(["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"])
        order = f"ORDER BY {self.key()}{direction}"
        start = self.random.randint(0, 4)
        frame = f"BETWEEN {EDGES[start]} AND {EDGES[self.random.randint(max(start, 1), 5)]}"
        aggregate = self.pick(options(WINDOW_AGGREGATES))
        by_row = options("lagInFrame(<any>); leadInFrame(<any>, 2); first_value(<any>); nth_value(<any>, 2)")
        function, clause = self.pick(
            [
                (self.pick(["rank()", "dense_rank()", "percent_rank()", aggregate]), order),
                (self.pick(["row_number()", "ntile(4)", "lag(<any>)", "lead(<any>, 2)"]), f"{order}, id"),
                (self.pick([*by_row, aggregate]), f"{order}, id ROWS {frame}"),
                (aggregate, f"ORDER BY {self.pick('kid')}{direction} RANGE {frame}"),
                (aggregate, ""),
            ]
        )
        return f"{self.fill(function, 1)} OVER ({partition}{clause})"

    def grouped(self, source: str) -> tuple[list[str], str]:
        keys = list(dict.fromkeys(self.several(self.key, 2))) if self.chance(0.8) else []
        aggregates = [option for option in options(AGGREGATES) if source == "t" or ", id)" not in option]
        columns = keys + self.several(lambda: self.fill(self.pick(aggregates), 1), 3)
        rest = f"FROM {source}{self.where()}"
        if keys:
            rest += f" GROUP BY {', '.join(keys)}"
        # ClickHouse folds `id IS NULL` to a constant, which a subtotal then keeps.
        if keys and not re.search(" IS |BETWEEN|coalesce|ifNull", "".join(keys)):
            rest += self.pick(["", "", "", " WITH ROLLUP", " WITH CUBE"])
        return columns, rest + (f" HAVING count() > {self.literal('small')}" if self.chance(0.2) else "")

    def query(self) -> str:
        self.sources, self.pieces = [""], []
        shape = self.pick(["rows", "rows", "groups", "groups", "join", "join groups", "windows"])
        source = self.join() if "join" in shape else "t"
        if "groups" in shape:
            columns, rest = self.grouped(source)
        else:
            has_windows = shape == "windows"
            columns = ["id", *self.several(self.window, 2)] if has_windows else self.several(self.scalar, 3)
            rest = f"FROM {source}{self.where()}"
        names = [f"c{position}" for position in range(len(columns))]
        selected = ", ".join(f"{column} AS {name}" for column, name in zip(columns, names))
        text = f"SELECT {'DISTINCT ' * self.chance(0.1)}{selected} {rest}"
        if self.chance(0.3) and "groups" not in shape:
            order = ", ".join(name + self.pick(["", " DESC", " NULLS FIRST"]) for name in names)
            text += f" ORDER BY {order}{self.pick(['', '', ' LIMIT 2 BY c0'])}"
            text += f" LIMIT {self.pick(['7', '3, 9'])}"
        return text + (" SETTINGS join_use_nulls = 1" if "join" in shape and self.chance(0.4) else "")
