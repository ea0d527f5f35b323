"""A private PostgreSQL, from Debian's package, on loopback."""

from __future__ import annotations

import glob
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .client import eventually
from .process import Process, free_port


def program(name: str) -> str:
    return max(glob.glob(f"/usr/lib/postgresql/*/bin/{name}"))


class Postgres:
    def __init__(self, **settings: object) -> None:
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="ramet-pg-"))
        owner = []
        if os.geteuid() == 0:  # which PostgreSQL refuses
            shutil.chown(self.folder, "postgres")
            owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups", "--pdeathsig=KILL"]
        initdb = [program("initdb"), "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run([*owner, *initdb], cwd=self.folder, check=True, capture_output=True)
        settings = {"wal_level": "logical", "max_replication_slots": 30, "max_wal_senders": 30, **settings}
        options = [f"--{name}={value}" for name, value in settings.items()]
        listen = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.process = Process([*owner, program("postgres"), "-D", "data", *listen, *options], self.folder)

    def __enter__(self) -> Postgres:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self.folder)

    def start(self) -> None:
        self.process.spawn()
        eventually(lambda: subprocess.run(self.client("pg_isready", "-q")).returncode, 0, seconds=60)

    def stop(self) -> None:
        self.process.end(signal.SIGINT)

    def crash(self) -> None:
        """Every process quits at once, with no checkpoint; the next start recovers from the WAL."""
        self.process.end(signal.SIGQUIT)

    def client(self, name: str, *arguments: str) -> list[str]:
        return [program(name), "-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres", *arguments]

    def query(self, sql: str, database: str = "postgres") -> str:
        """Each statement is a transaction of its own, unless it follows a BEGIN."""
        command = self.client("psql", "-XqAtF", "\t", "-v", "ON_ERROR_STOP=1", "-d", database)
        done = subprocess.run(command, input=sql, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip("\n")

    def arguments(self, table: str | None = None, database: str = "postgres") -> str:
        """Those of the table engine and of postgresql(), or without a table the database engine's."""
        names = [f"127.0.0.1:{self.port}", database, table, "postgres", "hunter2"]
        return ", ".join(f"'{name}'" for name in names if name)
