"""Checks that each folder includes only from itself and from those before it in LAYERS."""

import re
import sys
from pathlib import Path

LAYERS = """
base
sql
compute/types compute/column compute/aggregates compute/functions compute/expression
compute/operators compute/formats
keeper-client
storage/catalog storage/encoding storage/schema storage/part storage/merge storage/table
storage/replication storage/replicator
server/config server/access server/wire server/context server/planner server/executor
server/distributed server/dictionary server/engines server/ingest server/files
server/replicated server/ddl server/statements
server/refresh server/postgres server/kafka server/backup server/system
server/listeners server/proxy server/cli
""".split()


def rank(path: str) -> int:
    folder = "/".join(Path(path).parent.parts[:2])
    if folder not in LAYERS:
        raise SystemExit(f"{path}: add its folder to LAYERS in tests/layers.py")
    return LAYERS.index(folder)


def main() -> int:
    root = Path(__file__).resolve().parent.parent
    tops = {layer.split("/")[0] for layer in LAYERS}
    files = [file for top in sorted(tops) for file in sorted((root / top).rglob("*.*"))]
    wrong = [
        f"{file.relative_to(root)} includes {included}, from a later layer"
        for file in files
        for included in re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
        if rank(included) > rank(str(file.relative_to(root)))
    ]
    print("\n".join(wrong) or f"layers: {len(files)} files in order")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
