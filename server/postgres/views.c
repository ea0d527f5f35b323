#include "server/postgres/views.h"

#include "server/ingest/dependents.h"
#include "server/ingest/fanout.h"

enum { BLOCK_ROWS = 65536 };

bool views_exist(struct mirror *mirror) {
    AUTO(query) *query = feeder_query(&mirror->feed->feeder);
    struct table_label label = table_label(mirror->base.parts);
    return dependents_of(query, (struct table_name){label.database, label.table}).count;
}

static int push(struct mirror *mirror, const struct schema *schema, const struct block *block,
                uint64_t index, struct error *err) {
    AUTO(query) *query = feeder_query(&mirror->feed->feeder);
    struct table_label label = table_label(mirror->base.parts);
    struct uuid uuid = table_uuid(mirror->base.parts);
    uint64_t identity[] = {uuid.high, uuid.low, index, block->rows,
                           column_get_uint(block->columns[schema->folding.version], 0)};
    struct block_origin origin = {REPEAT_DROPPED, hash128_bytes(identity, sizeof identity)};
    struct relation source = {.schema = schema};
    struct fanout *fanout = NULL;
    int code =
        fanout_open(query, (struct table_name){label.database, label.table}, &source, &fanout, err);
    if (!code && fanout) code = fanout_push(fanout, block, origin, err);
    // A view can be mended, so whatever its error, the mirror waits for it.
    return mirror_error_lasts(code) ? err->code = ERR_ABORTED : code;
}

int views_push(struct mirror *mirror, const struct schema *schema, const struct block *block,
               struct error *err) {
    return push(mirror, schema, block, 0, err);
}

struct replay {
    struct mirror *mirror;
    const struct schema *schema;
    int sign;
    uint64_t version, pushed;
    struct block *rows; // or NULL
};

static void replay_cleanup(struct replay *replay) { block_destroy(replay->rows); }

static void overwrite(struct block *block, ptrdiff_t position, int64_t value) {
    AUTO(column) *old = block->columns[position], *one = column_empty(old->type);
    column_push_int(one, value);
    block->columns[position] = column_constant(one, 0, block->rows);
}

static int push_gathered(struct replay *replay, struct error *err) {
    AUTO(block) *block = MOVE(replay->rows);
    overwrite(block, replay->schema->folding.sign, replay->sign);
    overwrite(block, replay->schema->folding.version, (int64_t)replay->version);
    return push(replay->mirror, replay->schema, block, ++replay->pushed, err);
}

// Cuts at fixed counts, as the scan's own blocks change with every merge.
static int gather(void *context, struct block **scanned, struct error *err) {
    struct replay *replay = context;
    for (size_t first = 0; first < (*scanned)->rows;) {
        if (!replay->rows) replay->rows = block_empty(&replay->schema->stored);
        size_t count = MIN((*scanned)->rows - first, BLOCK_ROWS - replay->rows->rows);
        TRY(block_append(replay->rows, *scanned, first, count, err));
        first += count;
        if (replay->rows->rows == BLOCK_ROWS) TRY(push_gathered(replay, err));
    }
    return 0;
}

int views_push_all(struct mirror *mirror, const struct part_list *parts, int sign, uint64_t version,
                   struct error *err) {
    if (!views_exist(mirror)) return 0;
    const struct schema *schema = table_schema(mirror->base.parts);
    AUTO(query) *query = feeder_query(&mirror->feed->feeder);
    AUTO(replay) replay = {mirror, schema, sign, version};
    struct mirror_scan all = {schema, parts, &schema->stored, .is_ordered = true};
    TRY(mirror_scan(mirror, query, &all, gather, &replay, err));
    return replay.rows ? push_gathered(&replay, err) : 0;
}
