"""The package and `cmake --install` give a ramet that needs no checkout. Both use the existing build,
and run in private namespaces, over a copy-on-write view of this machine."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from kit.cluster import server_command

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(server_command("ramet")[0]).parent
PRIVATE = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]

PREPARE = """
ip link set lo up
mount -t tmpfs tmpfs /run
for folder in etc usr var; do
    mkdir -p /run/upper/$folder /run/work/$folder
    mount -t overlay -o lowerdir=/$folder,upperdir=/run/upper/$folder,workdir=/run/work/$folder x /$folder
done
cd /run
"""

HIDE_CHECKOUT = """
mount -t tmpfs tmpfs "$BUILD"
mount -t tmpfs tmpfs "$ROOT"
install -d -o ramet /run/home
cd /run/home
as_ramet() { setpriv --reuid ramet --regid ramet --init-groups "$@"; }
"""

# The unit's own command, as its own user, and then a cluster.
USE = """
ramet() { as_ramet "$prefix/bin/ramet" "$@"; }
unit=$prefix/lib/systemd/system/ramet.service
if command -v systemd-analyze >/dev/null; then systemd-analyze verify --man=no "$unit" >&2; fi
eval "as_ramet $(sed -n 's/^ExecStart=//p' "$unit")" &
for _ in $(seq 300); do ramet client -q 'SELECT 1' >/dev/null 2>&1 && break || sleep 0.1; done
ramet client -q "SELECT path FROM system.disks" -q "SELECT message FROM system.warnings"
curl -fs --noproxy '*' localhost:8123/console/main.js >/dev/null

ramet cluster up --shards 1 --replicas 2 --port-offset 200 --quiet
ramet client --port 9200 -q "CREATE TABLE t ON CLUSTER main (x UInt8) ENGINE = ReplicatedMergeTree
                             ORDER BY x FORMAT Null" -q "INSERT INTO t VALUES (42)"
ramet client --port 9201 -q "SYSTEM SYNC REPLICA t" -q "SELECT hostName(), x FROM t"

source "$prefix/share/bash-completion/completions/ramet"
COMP_WORDS=(ramet cluster up --sh) COMP_CWORD=3
_ramet "$prefix/bin/ramet"
echo "${COMPREPLY[@]}"
zcat -f "$prefix"/share/man/man1/ramet.1* | grep -c '^.TH RAMET'
"""
USED = ["/var/lib/ramet/", "s1r2\t42", "--shards", "1"]


def privately(script, **variables):
    if os.geteuid() or subprocess.run([*PRIVATE, "bash", "-ec", PREPARE]).returncode:
        pytest.skip("it takes root, and private mounts")
    variables = {name: str(value) for name, value in {"ROOT": ROOT, "BUILD": BUILD, **variables}.items()}
    done = subprocess.run(
        [*PRIVATE, "bash", "-eo", "pipefail", "-c", PREPARE + script],
        env={**os.environ, **variables}, capture_output=True, text=True, timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.splitlines()


def test_the_package_installs_runs_and_keeps_the_data_when_purged(tmp_path):
    package = subprocess.check_output([ROOT / "packaging/build-deb", BUILD, tmp_path], text=True).strip()
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    names = set(depends.replace(",", "").split())
    assert {"libzookeeper-mt2", "libsqlite3-0", "tzdata", "zookeeper"} <= names
    install = 'dpkg --no-triggers --install "$package" >&2\n'
    purge = """
        stat -c '%U:%G %a' /etc/ramet
        dpkg --no-triggers --purge ramet >&2
        ls /usr/bin/ramet /etc/ramet /var/lib/ramet/status 2>/dev/null || true
    """
    lines = privately(install + HIDE_CHECKOUT + USE + purge, package=package, prefix="/usr")
    assert lines == [*USED, "root:ramet 750", "/var/lib/ramet/status"]


def test_cmake_installs_the_same_and_replaces_no_configuration():
    install = """
        cmake --install "$BUILD" --prefix "$prefix" >&2
        echo '<!-- mine -->' >>"$prefix/etc/ramet/config.xml"
        cmake --install "$BUILD" --prefix "$prefix" >&2
        tail -n 1 "$prefix/etc/ramet/config.xml"
        getent passwd ramet >&2 || adduser --quiet --system --group --no-create-home ramet
        install -d -o ramet /var/lib/ramet
    """
    assert privately(install + HIDE_CHECKOUT + USE, prefix="/usr/local") == ["<!-- mine -->", *USED]


# A machine with every package but prometheus. `state` is that of its service, which apt-get makes.
PRETENCE = {
    "dpkg-query": '[ "$4" = prometheus ] || echo installed',
    "apt-get": 'echo "apt-get $1" >>calls; echo loaded >state',
    "systemctl": 'if [ "$1" = show ]; then read -r now <state; echo "$now"; else echo "$*" >>calls; fi',
    "sudo": '"$@"',
    "cmake": "exit 1",
}


@pytest.mark.parametrize(
    "state, calls",
    [("not-found", ["apt-get update", "apt-get install", "disable --now prometheus"]), ("loaded", [])],
)
def test_dev_never_touches_a_service_that_was_there(tmp_path, state, calls):
    for name, script in PRETENCE.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    for name in ("bash", "dirname", "env", "readlink"):
        (tmp_path / name).symlink_to(shutil.which(name))
    (tmp_path / "state").write_text(f"{state}\n")
    (tmp_path / "calls").touch()
    dev = shutil.copy(ROOT / "dev", tmp_path)
    done = subprocess.run([dev, "test"], env={"PATH": str(tmp_path)}, capture_output=True, text=True)
    assert (tmp_path / "calls").read_text().splitlines() == calls
    assert ("would restart" in done.stderr) == (not calls)
