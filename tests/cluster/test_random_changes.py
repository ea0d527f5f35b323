"""Random changes to a table, while its servers are killed. SEED chooses them, and STEPS how many."""

import os
import random
import threading

import pytest
from kit.client import ServerError, eventually
from steps import FETCH_ONLY, ONE_MERGER, replicated, status

SETTINGS = {"mutations_sync": 2, "alter_sync": 2, "select_sequential_consistency": 1, "timeout": 60}
SHAPE = """(id UInt64, n0 UInt16, text String, INDEX by_text text TYPE bloom_filter) ENGINE = %s
PARTITION BY id %% 3 ORDER BY id SETTINGS %s"""


class Model:
    """Each change returns its SQL, which is safe to repeat, and keeps `rows` as it should leave them."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.rows, self.next_id, self.serial, self.column = {}, 0, 0, "n0"
        self.extra = None

    def insert(self):
        first, count = self.next_id, self.chance.choice([1, 10, 3000])
        self.next_id += count
        self.rows |= dict.fromkeys(range(first, first + count), 0)
        return (
            f"INSERT INTO test.t (id, text) SELECT number, hex(cityHash64(number)) FROM numbers({first},"
            f" {count}) WHERE number NOT IN (SELECT id FROM test.t)"
        )

    def update(self):
        step, value = self.chance.randint(1, 7), self.chance.randrange(60000)
        self.rows |= {i: value for i in self.rows if i % step == 0}
        return f"ALTER TABLE test.t UPDATE {self.column} = {value} WHERE id % {step} = 0"

    def delete(self):
        step = self.chance.randint(3, 9)
        self.rows = {i: n for i, n in self.rows.items() if i % step != 1}
        return f"DELETE FROM test.t WHERE id % {step} = 1"

    def rename(self):
        self.serial += 1
        old, self.column = self.column, f"n{self.serial}"
        return f"ALTER TABLE test.t RENAME COLUMN IF EXISTS {old} TO {self.column}"

    def retype(self):
        kind = self.chance.choice(["UInt16", "UInt32", "Int64", "Float64"])
        return f"ALTER TABLE test.t MODIFY COLUMN {self.column} {kind}"

    def add_or_drop_column(self):
        if self.extra is not None:
            self.extra = None
            return "ALTER TABLE test.t DROP COLUMN IF EXISTS extra"
        self.extra = self.chance.randrange(100)
        return f"ALTER TABLE test.t ADD COLUMN IF NOT EXISTS extra UInt64 DEFAULT id + {self.extra} FIRST"

    def drop_partition(self):
        partition = self.chance.randrange(3)
        self.rows = {i: n for i, n in self.rows.items() if i % 3 != partition}
        return f"ALTER TABLE test.t DROP PARTITION {partition}"

    def replace_partition(self):
        return f"ALTER TABLE test.t REPLACE PARTITION {self.chance.randrange(3)} FROM test.t"

    def optimize(self):
        return "OPTIMIZE TABLE test.t FINAL"

    def next_change(self):
        changes = [self.update, self.delete, self.rename, self.retype, self.add_or_drop_column]
        changes += [self.drop_partition, self.replace_partition, self.optimize] + [self.insert] * 4
        return self.chance.choice(changes)()

    def check(self, node):
        extra = f"countIf(extra != id + {self.extra})" if self.extra is not None else "0"
        sql = (
            f"SELECT count(), sum(id), sum(id * toUInt64({self.column})), {extra},"
            " countIf(text != hex(cityHash64(id))) FROM test.t"
        )
        right = f"{len(self.rows)}\t{sum(self.rows)}\t{sum(i * n for i, n in self.rows.items())}\t0\t0"
        eventually(lambda: node.query(sql), right)


def attempt(node, sql):
    try:
        node.query(sql, **SETTINGS)
    except (OSError, ServerError):
        pass


@pytest.mark.parametrize("replicas", [0, 3], ids=["plain", "replicated"])
def test_changes_that_a_crash_cuts_short_can_be_repeated(start, replicas):
    nodes = start(1, replicas or 1).nodes
    for node, policy in zip(nodes, [ONE_MERGER, ONE_MERGER, FETCH_ONLY]):
        node.query("CREATE TABLE test.t " + SHAPE % (replicated() if replicas else "MergeTree", policy))
    model = Model(int(os.environ.get("SEED", "1")))
    chance = model.chance
    for _ in range(int(os.environ.get("STEPS", "40"))):
        sql = model.next_change()
        print(sql)
        if chance.random() < 0.5:
            node = chance.choice(nodes)
            victim = chance.choice([node, *nodes])
            client = threading.Thread(target=attempt, args=(node, sql))
            client.start()
            client.join(chance.random() * 0.02)
            victim.kill()
            victim.start()
            client.join()
            if replicas:
                eventually(lambda: sum(status(node, "is_readonly") for node in nodes), 0)
        chance.choice(nodes).query(sql, **SETTINGS)
        for node in nodes:
            model.check(node)
    unfinished = "SELECT count() FROM system.mutations WHERE NOT is_done"
    for node in nodes:
        eventually(lambda node=node: node.query(unfinished), "0")
        assert node.query("SELECT count() FROM system.detached_parts WHERE reason = 'broken'") == "0"
