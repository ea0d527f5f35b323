"""ClickHouse 26.7 in this process, through its makers' embedded build (chDB).

It answers what a statement should return, and is the speed peer on one node. It opens no
ports and cannot run Replicated tables. `./dev peers` puts it in place.
"""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from .client import ServerError

PEERS = Path(os.environ.get("RAMET_PEERS", Path.home() / ".cache/ramet-peers"))


def _load() -> ctypes.CDLL:
    found = next(PEERS.glob("node_modules/@chdb/lib-*/libchdb.so"), None)
    if not found:
        raise SystemExit("ClickHouse 26.7 is not installed: run ./dev peers")
    library = ctypes.CDLL(str(found))
    pointer, text, size = ctypes.c_void_p, ctypes.c_char_p, ctypes.c_size_t
    for name, result, arguments in (
        ("connect", ctypes.POINTER(pointer), [ctypes.c_int, ctypes.POINTER(text)]),
        ("close_conn", None, [ctypes.POINTER(pointer)]),
        ("query_n", pointer, [pointer, text, size, text, size]),
        ("result_buffer", pointer, [pointer]),
        ("result_length", size, [pointer]),
        ("result_error", text, [pointer]),
        ("destroy_query_result", None, [pointer]),
    ):
        function = getattr(library, "chdb_" + name)
        function.restype, function.argtypes = result, arguments
    return library


class Oracle:
    """One session. Tables live under `path`, or in a temporary folder. One per process."""

    def __init__(self, path: Path | None = None, *options: str) -> None:
        os.environ["TZ"] = "UTC"
        self._library = _load()
        words = ["clickhouse", *([f"--path={path}"] if path else []), *options]
        argv = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
        self._connection = self._library.chdb_connect(len(words), argv)

    def raw(self, sql: str, output_format: str = "TabSeparated") -> bytes:
        library, text, name = self._library, sql.encode(), output_format.encode()
        result = library.chdb_query_n(self._connection[0], text, len(text), name, len(name))
        try:
            if error := library.chdb_result_error(result):
                # What a failed query had written would begin the next one's result.
                library.chdb_destroy_query_result(
                    library.chdb_query_n(self._connection[0], b"SELECT 1", 8, name, len(name)))
                raise ServerError(error.decode(errors="replace"))
            length = library.chdb_result_length(result)
            return ctypes.string_at(library.chdb_result_buffer(result), length)
        finally:
            library.chdb_destroy_query_result(result)

    def query(self, sql: str) -> str:
        return self.raw(sql).decode(errors="replace").removesuffix("\n")

    def close(self) -> None:
        self._library.chdb_close_conn(self._connection)
