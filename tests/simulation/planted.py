"""Plants one protocol bug at a time, and reports how many seeds the simulator needs to find it.

The sources are not touched: each changed file is compiled aside, and linked with the other objects
of build/ramet-tests. It fails if a bug goes unnoticed.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS = "20000"
REPLICA = "storage/replication/"

# What the bug is; its file; the code that is right; and what replaces it.
BUGS = [
    ("acknowledge before fsync", "tests/simulation/calls.c",
     "node_stage(node, &copy);",
     "disk_write(&node->disk, (struct disk_change){DISK_PUT, .part = *node_part(node, &copy)});"),
    ("apply a batch that is sent again", REPLICA + "apply.c",
     "|| batch->sequence <= state->members[slot].sequence", ""),
    ("skip the incarnation check", REPLICA + "state.c",
     "state->members[slot].incarnation == incarnation", "state->members[slot].incarnation"),
    ("count the copy of a peer that has restarted", REPLICA + "apply.c",
     "if (slot == NO_SLOT) return 0;", ""),
    ("forget an insert's token", REPLICA + "apply.c",
     "if (original) return", "if (original && original->newer) return"),
    ("drop a merge's sources when it is planned", REPLICA + "tasks.c",
     "task->has_digest = false;",
     "task->has_digest = false; replica->host->drop_range(replica->host, &merge->name);"),
    ("merge a source that is already reserved", REPLICA + "apply_merges.c",
     "|| partition_merge_over(partition, &entry->name)", ""),
    ("install a result without comparing digests", REPLICA + "copies.c",
     "!hash128_equal(part->facts.digest, copy->part.facts.digest)", "false",
     REPLICA + "tasks.c", "hash128_equal(task->result.facts.digest, task->digest)", "true"),
    ("log an insert one copy short of its quorum", REPLICA + "quorum.c",
     "*reached = 1 +", "*reached = 2 +"),
    ("discard staged parts at a restart", REPLICA + "replica.c",
     "copies_add(replica, (struct copy){.part = options->staged[i], .role = COPY_FOUND});",
     "replica->host->discard(replica->host, &options->staged[i]);"),
    ("declare a part lost before all have answered", REPLICA + "inquiry.c",
     "!(state->registered & ~inquiry->answered)", "inquiry->answered"),
    ("merge old parts during a restore", REPLICA + "restore.c",
     "state->restoring = state->registered;", "state->restoring = 0;"),
    ("accept an ALTER of an outdated structure", REPLICA + "apply_mutations.c",
     "entry->version != state->schema_version ||", ""),
    ("let a mutation share its number with the next insert", REPLICA + "apply_mutations.c",
     "partition->next_block++", "partition->next_block + 1"),
    ("show a replacement part by part", REPLICA + "copies.c",
     "replacement_withholds(replica, &copy->name);", "false;"),
    ("run an ON CLUSTER statement again after a crash", "server/ddl/follower.c",
     "has_run ? DDL_RAN : DDL_WAITING", "DDL_WAITING"),
]


def changed(source, right, wrong):
    pattern = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", right)))
    text, count = re.subn(pattern, lambda _: wrong, Path(source).read_text())
    assert count == 1, f"{source} has '{right}' {count} times"
    return text


def build(edits, folder):
    """Returns a test program in which each (file, right, wrong) is changed."""
    commands = {c["file"]: c for c in json.loads(Path("build/compile_commands.json").read_text())}
    link = subprocess.check_output(["ninja", "-C", "build", "-t", "commands", "ramet-tests"])
    link = link.decode().splitlines()[-1].replace("-o ramet-tests", f"-o {folder}/tests")
    for source, right, wrong in zip(edits[::3], edits[1::3], edits[2::3]):
        copy = folder / Path(source).name
        copy.write_text(changed(source, right, wrong))
        words = shlex.split(commands[str(Path(source).resolve())]["command"])
        at = words.index("-o")
        subprocess.run([*words[:at], "-w", "-o", f"{copy}.o", "-c", copy], check=True, cwd="build")
        link = link.replace(words[at + 1], f"{copy}.o")
    subprocess.run(link, shell=True, check=True, cwd="build")
    return folder / "tests"


def first_failure(program, test):
    seeds = {"RAMET_SEED_FIRST": "1", "RAMET_SEED_COUNT": SEEDS}
    run = subprocess.run([program, "--filter", f"simulation/{test}*"], env=os.environ | seeds,
                         text=True, capture_output=True, check=False)
    return re.search(r"(?:(.*)\n)?The seed is (\d+)", run.stderr)


def main():
    missed = 0
    print("| Planted bug | Found by seed | As |\n|---|--:|---|")
    for name, *edits in BUGS:
        with tempfile.TemporaryDirectory() as folder:
            test = "each_host" if edits[0].startswith("server/") else "no_fault"
            found = first_failure(build(edits, Path(folder)), test)
        missed += not found
        seed, symptom = (found[2], (found[1] or "a crash").strip()) if found else ("none", "")
        print(f"| {name} | {seed} | {symptom[:100]} |", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
