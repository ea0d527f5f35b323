"""The kinds of argument that cases name: for each, types with values, as SQL literals."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    type: str
    values: tuple[str, ...]


def of(type_name: str, values: str) -> list[Sample]:
    """`values` has white space between literals."""
    return [Sample(type_name, tuple(values.split()))]


def texts(*values: str, type_name: str = "String") -> list[Sample]:
    """Backslashes reach SQL as they are."""
    return [Sample(type_name, tuple("'" + value.replace("'", "\\'") + "'" for value in values))]


def each(type_names: str, values: str) -> list[Sample]:
    return [sample for name in type_names.split() for sample in of(name, values)]


BITS = (8, 16, 32, 64)
UNSIGNED = [Sample(f"UInt{n}", tuple(map(str, (6, 0, 1, 45, 100, 2**n - 1)))) for n in BITS]
SIGNED = [Sample(f"Int{n}", tuple(map(str, (-15, 0, 7, -1, -2 ** (n - 1), 2 ** (n - 1) - 1)))) for n in BITS]
FLOATS = (of("Float32", "2.5 0 -1.5 0.25 1000.125 3e38 inf nan")
          + of("Float64", "-2.5 0 0.5 1 1234.5678 1e-7 1e300 -inf nan"))
DECIMALS = (of("Decimal(9, 2)", "'12.55' '0' '-0.5' '3' '9999.99'")
            + of("Decimal(18, 4)", "'-7.125' '0' '2.5' '12345678.9012'")
            + of("Decimal(38, 10)", "'1.0000000001' '0' '-250.75'"))
DATES = (texts("2024-02-29", "2023-01-01", "2020-12-31", "1999-07-04", "1970-01-01", "2149-06-06",
               type_name="Date")
         + texts("2021-01-03", "2016-05-31", "1955-11-05", "1900-01-01", "2299-12-31", type_name="Date32"))
SECONDS = (texts("2024-02-29 13:47:59", "2019-12-30 00:00:00", "2001-09-09 01:46:40", "1970-01-01 00:00:00",
                 "2106-02-07 06:28:15", type_name="DateTime")
           + texts("2023-03-26 03:10:00", "2023-10-29 12:30:00", "2022-01-01 00:20:05",
                   type_name="DateTime('Europe/Berlin')"))
TICKS = (texts("2024-12-31 23:59:59.999", "2010-06-15 08:05:03.020", "1955-11-05 06:15:00.500",
               "2299-12-31 23:59:59.000", type_name="DateTime64(3)")
         + texts("2022-08-07 00:14:09.123456", "2000-02-29 19:00:00.000001",
                 type_name="DateTime64(6, 'Asia/Kolkata')"))
STRINGS = texts("Hello, World", "", "a", "  two  words ", "aXbxaXb", "Größe ÉTÉ привет", "1,22,,333",
                r"tab\tline\nend", "x" * 70 + "ab")
BYTES = texts("abc", "", r"\0", r"\xff\xfe\0z", "é", "0123456789abcdef", "seventeen letters", "q" * 150)
FIXED = texts("abcd", "Xy", "", type_name="FixedString(4)")
UUIDS = texts("61f0c404-5cb3-11e7-907b-a6006ad3dba0", "00000000-0000-0000-0000-000000000000",
              "018f05af-f4a8-778f-beee-1bedbc95c93b", "ffffffff-ffff-ffff-ffff-ffffffffffff",
              type_name="UUID")
IPV4 = texts("192.168.5.200", "0.0.0.0", "10.0.0.1", "255.255.255.255", type_name="IPv4")
IPV6 = texts("2001:db8::ff00:42:8329", "::", "::1", "::ffff:10.1.2.3", type_name="IPv6")
ENUMS = texts("low", "high", type_name="Enum8('low' = -1, 'high' = 5)")
INTEGER_ARRAYS = (of("Array(UInt8)", "[3,1,2,3] [] [0] [255,6,6,1]")
                  + of("Array(Int32)", "[7,-15,0,7,2] [] [-2147483648,2147483647]")
                  + of("Array(UInt64)", "[6,100,1] [] [18446744073709551615,1]"))
NUMBER_ARRAYS = INTEGER_ARRAYS + of("Array(Float64)", "[0.5,-2.5,8] [] [1e300,0]") + of(
    "Array(Float32)", "[1.5,4] []")
STRING_ARRAYS = of("Array(String)", "['b','a','','b'] [] ['World'] ['a','ab','ÉTÉ']")
NULL_ARRAYS = of("Array(Nullable(Int16))", "[1,NULL,7,NULL,1] [] [NULL] [0,-1]")
NESTED_ARRAYS = of("Array(Array(UInt8))", "[[1,2],[],[1,2],[3]] [] [[]]")
MAPS = of("Map(String, Int32)", "map('b',2,'a',-1,'ab',0) map() map('',7)")
TUPLES = of("Tuple(UInt8, String)", "(1,'a') (0,'') (1,'b')")
NUMBERS = UNSIGNED + SIGNED + FLOATS
SCALARS = (UNSIGNED[:1] + SIGNED[3:] + FLOATS[1:] + DECIMALS[:1] + STRINGS + FIXED + DATES[:1] + SECONDS[:1]
           + TICKS[:1] + UUIDS + IPV4 + IPV6 + ENUMS + of("Bool", "true false"))

KINDS: dict[str, list[Sample]] = {
    "unsigned": UNSIGNED,
    "int": UNSIGNED + SIGNED,
    "float": FLOATS,
    "number": NUMBERS,
    "decimal": DECIMALS,
    "numeric": NUMBERS + DECIMALS,
    "wide": (of("UInt128", f"6 0 '{2**128 - 1}'") + of("Int128", f"-15 0 '{-2**127}'")
             + of("UInt256", f"45 '{2**256 - 1}'") + of("Int256", f"-1 '{2**255 - 1}'")),
    "bool": of("UInt8", "1 0 2") + of("Bool", "true false"),
    "flag": of("UInt8", "1 0 0 1 1 0 1"),
    "count": of("UInt8", "2 0 1 5 20"),
    "positive": of("UInt8", "2 1 3 9") + of("UInt32", "4 1 30"),
    "offset": of("Int8", "2 0 1 -1 -3 20 -20") + of("UInt64", "3 1"),
    "amount": of("Int32", "1 0 -1 13 -400") + of("UInt8", "2 61"),
    "real": of("Float64", "0.75 -12.5 3 40.25"),
    "date": DATES,
    "second": SECONDS,
    "tick": TICKS,
    "time": SECONDS + TICKS,
    "moment": DATES + SECONDS + TICKS,
    "unix": of("UInt32", "1700000000 0 86399 4294967295") + of("Int64", "951782400 70000"),
    "string": STRINGS,
    "ascii": texts("Robert Smith", "", "a", "rupert", "ab ba-ab", "Tymczak", "MARHTA", "martha"),
    "text": STRINGS + FIXED,
    "bytes": BYTES,
    "fixed": FIXED,
    "needle": texts("a", "", "Xb", "WORLD", "été", ",", "o"),
    "word": texts("World", "words", "two", "22", "axbxaxb"),
    "like": texts("%o%", "", "%", "a_b%", "_", "hello%", r"%\\%%", "%ÉTÉ%"),
    "regex": texts("[a-z]+", r"(\\w)(\\w)", "^a", "X|,", r"\\d*", "(é|ö).", "("),
    "numeral": texts("42", "0", "-7", "+3", "300", "1.5", "1e3", "", " 1", "12x", "18446744073709551615",
                     "nan"),
    "datetext": texts("2024-02-29", "2021-07-04 15:06:07", "2021-07-04T15:06:07.891", "1970-01-01", "",
                      "soon"),
    "loosetime": texts("2021-07-04 15:06:07", "2021-07-04T15:06:07.25+02:00", "04/07/2021 03:06",
                       "25.12.2020", "Sun, 04 Jul 2021 15:06:07 GMT", "4 July 2021", "1625411167", "20210704",
                       "Jul 4 2021 3:06 PM", "2021-07", "", "soon"),
    "uuid": UUIDS,
    "uuidtext": [Sample("String", UUIDS[0].values)],
    "ipv4": IPV4,
    "ipv6": IPV6,
    "iptext": texts("192.168.5.200", "0.0.0.0", "2001:db8::1", "::ffff:10.1.2.3", "256.1.1.1", "1.2.3", ""),
    "enum": ENUMS,
    "url": texts("https://www.example.com:8443/a/b.html?x=1&y=two%20words&x=3#top", "", "example.org",
                 "http://user:pw@news.shop.co.uk/", "//cdn.example.net/lib.js?v", "/only/path?q=1",
                 "ftp://10.0.0.1:21/f", "http://www.example.com?y=#y=2", "mailto:me@example.com",
                 "http://localhost:80/x", "not a url"),
    "json": texts('{"a": 1, "b": [10, -2.5, "x", null], "c": {"d": true, "E": "é\\\\n"}, "s": "7"}', "{}",
                  "[1, [2, 3], {\"a\": 4}]", '{"a":"text","b":18446744073709551615,"A":-3}', '"s"', "12",
                  "", '{"a": 1'),
    "ints": INTEGER_ARRAYS,
    "numbers": NUMBER_ARRAYS,
    "decimals": of("Array(Decimal(9, 2))", "['1.25','-3','0.5'] []"),
    "strings": STRING_ARRAYS,
    "array": NUMBER_ARRAYS[:4] + STRING_ARRAYS + NULL_ARRAYS + NESTED_ARRAYS,
    "holey": NULL_ARRAYS,
    "nested": NESTED_ARRAYS,
    "vector": (of("Array(Float64)", "[0.5,-2,8] [0,0,0] [1,1,3]") + of("Array(Float32)", "[1.5,4,-1] [2,2,0]")
               + of("Array(UInt8)", "[1,2,3] [255,0,9]") + of("Array(Int64)", "[-4,70000,1] [1,0,0]")),
    "point": (of("Tuple(UInt8, Int32)", "(3,-4) (0,0) (255,7)")
              + of("Tuple(Float64, UInt16)", "(1.5,2) (-8,9)")),
    "tuple": TUPLES,
    "map": MAPS,
    "textmap": of("Map(String, String)", "map('ko','World','k','a') map()"),
    "intmap": of("Map(UInt8, UInt16)", "map(4,10,1,65535) map(2,0) map()")
    + of("Map(UInt8, Int8)", "map(1,-5,2,3)"),
    "scalar": SCALARS,
    "any": SCALARS + INTEGER_ARRAYS[:1] + STRING_ARRAYS + NULL_ARRAYS + TUPLES + MAPS,
    # For statistics, in which extreme values would drown the others.
    "measure": (each("UInt8 UInt16 UInt32 UInt64", "4 0 17 4 250 9 31")
                + each("Int8 Int16 Int32 Int64", "-6 12 0 12 100 -77 3")
                + each("Float32 Float64", "2.5 -1.25 0 19.75 2.5 300 7")),
    "weight": of("UInt8", "1 3 2 7 1") + of("UInt64", "10 1 4"),
    "instant": of("UInt32", "10 11 13 17 18 25 26 40 41 47 60")
    + of("DateTime", "100 101 104 105 109 120 121"),
}
