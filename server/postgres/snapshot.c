#include "server/postgres/snapshot.h"

#include "base/clock.h"
#include "base/pool.h"
#include "base/random.h"
#include "server/postgres/copy.h"
#include "server/postgres/definition.h"
#include "server/postgres/structure.h"
#include "server/postgres/views.h"

enum { BLOCK_ROWS = 1 << 18 };

// One block is sorted and written on a thread of its own while the next is read.
struct copying {
    struct mirror *mirror;
    const struct schema *schema;
    uint64_t version;
    struct part_list parts;
    struct block *block; // that the thread is writing, or NULL
    pthread_t thread;
    struct error failure; // its code is 0 if there is none
};

static void write_block(void *argument) {
    struct copying *c = argument;
    struct error err;
    if (mirror_write(c->mirror, c->schema, c->block, true, &c->parts, &err)) c->failure = err;
}

static int await_writer(struct copying *c, struct error *err) {
    if (c->block) pthread_join(c->thread, NULL);
    block_destroy(MOVE(c->block));
    return c->failure.code ? (*err = c->failure).code : 0;
}

static void copying_cleanup(struct copying *c) {
    await_writer(c, &(struct error){0});
    mirror_discard(c->mirror, &c->parts);
}

static struct column *constant(enum type_kind kind, uint64_t value, size_t rows) {
    AUTO(column) *one = column_empty(type_of(kind));
    column_push_uint(one, value);
    return column_constant(one, 0, rows);
}

static void start_writer(struct copying *c, const struct block *read) {
    const struct folding *folding = &c->schema->folding;
    struct block *block = c->block = block_create(c->schema->stored.count, read->rows);
    block->columns[folding->sign] = constant(TYPE_INT8, 1, read->rows);
    block->columns[folding->version] = constant(TYPE_UINT64, c->version, read->rows);
    for (size_t i = 0, next = 0; i < block->count; i++)
        if (!block->columns[i]) block->columns[i] = column_ref(read->columns[next++]);
    c->thread = thread_start("snapshot", write_block, c);
    LOCK(&c->mirror->mutex);
    c->mirror->status.copied_rows += read->rows;
}

static int copy_rows(struct copying *c, struct pg *pg, const struct source_table *source,
                     struct error *err) {
    AUTO(arena) arena = {0};
    struct header header = {0};
    EACH (field, &c->schema->stored)
        if (!is_mirror_column(field->name)) ARENA_PUSH(&arena, &header, *field);
    struct copy_reader reader;
    TRY(copy_begin(pg, source, &header, NULL, &arena, &reader, err));
    for (;;) {
        AUTO(block) *block = NULL;
        TRY(copy_next(&reader, BLOCK_ROWS, &block, err));
        TRY(await_writer(c, err));
        if (!block) return 0;
        start_writer(c, block);
    }
}

// The old rows stay readable until one commit replaces them. Views get a tombstone for each before
// it, and the new rows after it, so that a crash leaves them none that the mirror never had.
static int copy_table(struct mirror *mirror, struct pg *pg, uint64_t lsn, struct error *err) {
    AUTO(arena) arena = {0};
    struct source_table source;
    mirror_note_phase(mirror, PHASE_COPYING);
    uint64_t started_us = wall_clock_us(), farewell = mirror->state.version + 1;
    TRY(source_describe(pg, &mirror->target, COLUMNS_REPLICATED, &arena, &source, err));
    if (!structure_is_known(mirror, &source))
        return FAIL(err, ERR_ABORTED, "%s was altered as its snapshot began", source.shown);
    AUTO(copying) c = {mirror, table_schema(mirror->base.parts), MAX(farewell + 1, lsn)};
    TRY(copy_rows(&c, pg, &source, err));
    TRY(views_push_all(mirror, NULL, -1, farewell, err));
    struct mirror_state next =
        mirror_state_learn(&mirror->state, &source, mirror->state.columns.count);
    next.position = next.snapshot_lsn = lsn;
    next.last_change = (struct commit_mark){lsn - 1};
    next.version = c.version;
    next.intent = 0;
    next.has_rows = true;
    next.owes_views = views_exist(mirror);
    next.may_reshape = false;
    struct part_name all = part_name_of_partition("");
    struct part_exchange exchange = {&all, .coming = &c.parts, .version = c.schema->version};
    TRY(mirror_store(mirror, next, &exchange, err));
    LOCK(&mirror->mutex);
    mirror->status.current_us = started_us;
    return 0;
}

static bool needs_snapshot(const struct mirror *mirror) {
    return !mirror_is_paused(mirror) && !mirror->state.position;
}

// A new slot gives a transaction the snapshot at which it begins. If the feed's own is there
// already, a temporary one serves only for that.
static int begin_snapshot(struct pg *pg, const char *slot, bool has_slot, uint64_t *lsn,
                          struct error *err) {
    AUTO_FREE char *temporary = mem_printf("%s_%08x", slot, (unsigned)random_u64());
    AUTO(pg_result) *made = NULL;
    TRY(pg_run(pg, NULL, err, "BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ"));
    TRY(pg_run(pg, &made, err, "CREATE_REPLICATION_SLOT %s %s LOGICAL pgoutput USE_SNAPSHOT",
               has_slot ? temporary : slot, has_slot ? "TEMPORARY" : ""));
    *lsn = pg_get_lsn(made, 0, 1);
    if (has_slot) TRY(pg_run(pg, NULL, err, "DROP_REPLICATION_SLOT %s", temporary));
    // The stream ignores row policies, so a snapshot must fail rather than obey them.
    return pg_run(pg, NULL, err, "SET LOCAL row_security = off");
}

// Invariants 2 and 4.
static int check_position(struct mirror *mirror, const struct slot_report *slot,
                          struct error *err) {
    const struct mirror_state *state = &mirror->state;
    if (mirror_is_paused(mirror) || !state->position) return 0;
    if (!slot->is_usable || slot->confirmed > state->position)
        return mirror_outdate(mirror, "its slot no longer has the changes that it needs", err);
    if (slot->source_lsn < state->position || slot->snapshot_lsn < state->snapshot_lsn)
        return mirror_outdate(mirror, "PostgreSQL has gone back to an earlier state", err);
    return 0;
}

static int pay_views(struct mirror *mirror, struct error *err) {
    struct mirror_state next = mirror->state;
    if (!next.owes_views || !next.position) return 0;
    TRY(views_push_all(mirror, NULL, 1, next.version, err));
    next.owes_views = false;
    return mirror_store(mirror, next, NULL, err);
}

static int copy_tables(struct feed *feed, struct pg *control, struct pg *pg, bool has_slot,
                       struct error *err) {
    uint64_t lsn = 0;
    TRY(begin_snapshot(pg, feed->slot, has_slot, &lsn, err));
    TRY(slot_note_snapshot(control, feed->slot, lsn, err));
    EACH (mirror, &feed->mirrors) {
        int code = needs_snapshot(*mirror) ? copy_table(*mirror, pg, lsn, err) : 0;
        if (mirror_error_lasts(code)) {
            TRY(mirror_pause(*mirror, err));
            return feed_reconnect(err); // which alone ends the COPY
        }
        TRY(code);
    }
    return pg_run(pg, NULL, err, "COMMIT");
}

int snapshots_take(struct feed *feed, struct pg *control, struct pg *replication,
                   struct error *err) {
    struct slot_report slot;
    TRY(slot_inspect(control, feed->slot, &slot, err));
    EACH (mirror, &feed->mirrors) TRY(check_position(*mirror, &slot, err));
    if (!slot.is_usable) TRY(slot_reset(control, feed->slot, err));
    bool copies = !slot.is_usable;
    EACH (mirror, &feed->mirrors) {
        if (!needs_snapshot(*mirror)) continue;
        mirror_note_phase(*mirror, PHASE_COPYING);
        int code = structure_prepare(*mirror, control, err);
        TRY(mirror_error_lasts(code) ? mirror_pause(*mirror, err) : code);
        copies |= !code;
    }
    if (copies) TRY(copy_tables(feed, control, replication, slot.is_usable, err));
    EACH (mirror, &feed->mirrors) TRY(pay_views(*mirror, err));
    return 0;
}
