// Nodes of a table's log, between NULs. Whatever they say, the state that they make survives a
// snapshot. The same bytes are also read as a snapshot.
#include "storage/replication/apply.h"
#include "storage/replication/snapshot.h"
#include "tests/fuzz/harness.h"

static void ignore_verdict(UNUSED void *context, UNUSED const struct batch *batch,
                           UNUSED const struct entry *entry, UNUSED struct verdict verdict) {}

static void check_snapshot(const struct table_state *state) {
    AUTO(buffer) first = {0};
    AUTO(buffer) second = {0};
    AUTO(table_state) copy = {0};
    struct error err;
    snapshot_encode(state, &first);
    ASSERT(!snapshot_decode(buffer_slice(&first), &copy, &err));
    snapshot_encode(&copy, &second);
    ASSERT(slice_equal(buffer_slice(&first), buffer_slice(&second)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO(table_state) state = {
        .generation = 1, .schema = mem_strdup("x"), .deduplication_window = 3};
    struct error err;
    for (struct slice rest = SLICE(data, size); rest.size;) {
        AUTO(batch) batch = {0};
        if (!batch_decode(slice_split(&rest, '\0'), &batch, &err))
            state_apply(&state, &batch, 1, ignore_verdict, NULL);
    }
    check_snapshot(&state);
    AUTO(table_state) loaded = {0};
    (void)!snapshot_decode(SLICE(data, size), &loaded, &err);
    return 0;
}
