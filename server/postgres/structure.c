#include "server/postgres/structure.h"

#include "base/clock.h"
#include "server/context/databases.h"
#include "server/postgres/definition.h"
#include "server/postgres/slot.h"
#include "server/postgres/values.h"
#include "server/postgres/views.h"
#include "server/statements/claim.h"
#include "storage/schema/history.h"

enum { VISIBILITY_TRIES = 500, VISIBILITY_PAUSE_MS = 20 };

static const char CHANGED_BY_DDL[] = "DDL may have changed its rows in PostgreSQL";

static const struct known_column *find_known(const struct mirror *mirror, const char *name) {
    EACH (column, &mirror->state.columns)
        if (text_equal(column->id.name, name)) return column;
    return NULL;
}

static int fail_changed(const char *column, struct error *err) {
    return FAIL(err, ERR_INCOMPATIBLE_COLUMNS,
                "Column %s has been dropped, renamed or given another type in PostgreSQL", column);
}

// Fails unless the source is the known one, give or take new columns.
static int check_unchanged(const struct mirror *mirror, const struct source_table *source,
                           struct error *err) {
    const struct known_columns *known = &mirror->state.columns;
    if (source->oid != mirror->state.oid)
        return FAIL(err, ERR_INCOMPATIBLE_COLUMNS,
                    "PostgreSQL's %s has been replaced by another table of that name",
                    source->shown);
    for (size_t i = 0; i < known->count; i++)
        if (i == source->columns.count ||
            !column_identity_equal(&known->items[i].id, &source->columns.items[i].id))
            return fail_changed(known->items[i].id.name, err);
    return 0;
}

bool structure_is_known(const struct mirror *mirror, const struct source_table *source) {
    struct error ignored;
    return source->columns.count == mirror->state.columns.count &&
           !check_unchanged(mirror, source, &ignored);
}

// One that was given only some of the columns gets no others.
static bool takes_all_columns(const struct mirror *mirror) {
    const struct schema *schema = table_schema(mirror->base.parts);
    EACH (column, &mirror->state.columns)
        if (header_find(&schema->stored, column->id.name) < 0) return false;
    return true;
}

// The rows that are older than a column get its value from its DEFAULT.
static int declare_added(const struct source_column *column, struct arena *arena,
                         struct column_declaration *out, struct error *err) {
    *out = mirror_declare(column, arena);
    if (!column->initial_value) return 0;
    struct field field = {out->name, pg_natural_type(column)};
    struct pg_decoder decoder = pg_decoder_of(column->element, column->dimensions, &field);
    AUTO(column) *value = column_empty(field.type);
    AUTO(buffer) given = {0}, printed = {0};
    buffer_puts(&given, column->initial_value);
    TRY(pg_decode(&decoder, buffer_slice(&given), value, err));
    // PostgreSQL's text of a time has its offset, and ours has not.
    struct slice text =
        type_is_temporal(field.type) ? buffer_slice(&given) : value_text(value, 0, &printed);
    out->default_kind = DEFAULT_VALUE;
    out->default_expr = ast_string(arena, text);
    return 0;
}

// One change of a mirror's definition.
struct reshaping {
    struct mirror *mirror;
    const struct source_table *source;
    struct query *query;
    struct create_table *create;
    bool precedes_snapshot; // so any column may change, and the rows are given up
    bool changes;
};

static void reshaping_cleanup(struct reshaping *r) { query_destroy(r->query); }

static bool is_retyped(const struct known_column *known, const struct source_column *column) {
    return known->id.type != column->id.type || known->id.modifier != column->id.modifier ||
           (column->is_nullable && !known->is_nullable);
}

static void adapt_columns(struct reshaping *r) {
    for (size_t i = r->create->columns.count; i-- > 0;) {
        struct column_declaration *declared = &r->create->columns.items[i];
        const struct known_column *known = find_known(r->mirror, declared->name);
        const struct source_column *column = source_find(r->source, declared->name);
        if (!known || !is_stored_kind(declared->default_kind) ||
            (column && !is_retyped(known, column)))
            continue;
        r->changes = true;
        if (column)
            *declared = mirror_declare(column, &r->query->arena);
        else
            VECTOR_REMOVE(&r->create->columns, i);
    }
}

static int edit(struct reshaping *r, struct error *err) {
    struct arena *arena = &r->query->arena;
    struct statement *definition = NULL;
    TRY(engine_table_definition(&r->mirror->base, arena, &definition, err));
    struct create_table *create = r->create = &definition->create_table;
    history_advance(create);
    r->changes = false;
    if (r->precedes_snapshot) adapt_columns(r);
    bool adds = takes_all_columns(r->mirror);
    EACH (column, &r->source->columns) {
        if (!adds || find_known(r->mirror, column->id.name)) continue;
        struct column_declaration added = mirror_declare(column, arena);
        if (!r->precedes_snapshot) TRY(declare_added(column, arena, &added, err));
        ARENA_PUSH(arena, &create->columns, added);
        struct column_declaration *last = &create->columns.items[create->columns.count - 1];
        SWAP(last[0], last[-1]); // `_sign` and `_version` stay last
        SWAP(last[-1], last[-2]);
        r->changes = true;
    }
    EACH (column, &create->columns)
        if (!column->id) column->id = ++create->last_column_id, column->added_s = wall_clock_s();
    return 0;
}

static int build_schema(struct reshaping *r, const struct schema **out, struct error *err) {
    TRY(edit(r, err));
    if (!schema_of_statement(r->query, r->create, out, err))
        return mirror_check(*out, r->source, err);
    error_prefix(err, "The table must be created anew, as it cannot take the source's columns: ");
    return err->code = ERR_INCOMPATIBLE_COLUMNS;
}

static int give_up_rows(struct mirror *mirror, struct error *err) {
    struct mirror_state next = mirror->state;
    struct part_name all = part_name_of_partition("");
    if (!next.has_rows) return 0;
    TRY(views_push_all(mirror, NULL, -1, ++next.version, err));
    next.has_rows = next.owes_views = false;
    return mirror_store(mirror, next, &(struct part_exchange){&all}, err);
}

// Commits the definition with `next`. It is edited again, now that no statement can change it.
static int redefine(struct reshaping *r, const struct mirror_state *next, struct error *err) {
    struct engine_table *table = &r->mirror->base;
    struct table_label label = table_label(table->parts);
    struct table_name name = {label.database, label.table};
    AUTO(claim) claim = {0};
    TRY(claim_take(&claim, r->query, &name, 1, err));
    if (databases_find(r->query, name) != table)
        return FAIL(err, ERR_ABORTED, "The table was renamed while its columns were changed");
    const struct schema *schema = NULL;
    TRY(build_schema(r, &schema, err));
    AUTO(catalog_batch) batch = {0};
    databases_record_table(table->uuid, r->create, TABLE_FINISHED, &batch);
    mirror_state_put(next, table->uuid, &batch);
    struct alteration_result result = {0};
    if (r->precedes_snapshot) r->mirror->reshaped = schema->version;
    TRY(plain_alter(table->parts, &(struct alteration){plain_moment(table->parts)}, schema, &batch,
                    &result, err));
    ASSERT(!result.is_stale); // nothing else alters a mirror
    databases_publish_tables(&(struct table_change){table, r->create}, 1);
    return 0;
}

static int reshape(struct mirror *mirror, const struct source_table *source, bool precedes_snapshot,
                   struct error *err) {
    AUTO(reshaping) r = {mirror, source, feeder_query(&mirror->feed->feeder),
                         .precedes_snapshot = precedes_snapshot};
    AUTO(engine_table) *published = databases_find_uuid(table_uuid(mirror->base.parts));
    if (published != &mirror->base)
        return FAIL(err, ERR_ABORTED, "The source has changed while the table was being opened");
    const struct schema *schema = NULL;
    TRY(build_schema(&r, &schema, err));
    if (r.changes && precedes_snapshot) TRY(give_up_rows(mirror, err));
    struct mirror_state next = mirror_state_learn(
        &mirror->state, source, precedes_snapshot ? 0 : mirror->state.columns.count);
    if (!r.changes) return mirror_store(mirror, next, NULL, err);
    if (!redefine(&r, &next, err)) return mirror_adopt(mirror, next), 0;
    mirror_state_cleanup(&next);
    return error_nonzero(err->code);
}

int structure_prepare(struct mirror *mirror, struct pg *pg, struct error *err) {
    AUTO(arena) arena = {0};
    struct source_table source;
    const struct mirror_state *state = &mirror->state;
    TRY(source_describe(pg, &mirror->target, COLUMNS_REPLICATED, &arena, &source, err));
    if (state->columns.count && !state->may_reshape) TRY(check_unchanged(mirror, &source, err));
    if (state->columns.count && (state->may_reshape || !structure_is_known(mirror, &source))) {
        TRY(reshape(mirror, &source, true, err));
    } else {
        // Once it is published, a table without a replica identity would refuse its own UPDATEs.
        TRY(mirror_check(table_schema(mirror->base.parts), &source, err));
        TRY(mirror_store(mirror, mirror_state_learn(state, &source, state->columns.count), NULL,
                         err));
    }
    return slot_publish(pg, mirror->slot, &source, err);
}

int structure_review(struct mirror *mirror, struct pg *pg, struct error *err) {
    AUTO(arena) arena = {0};
    struct source_table source;
    const struct mirror_state *state = &mirror->state;
    bool is_published = false;
    TRY(source_describe(pg, &mirror->target, COLUMNS_REPLICATED, &arena, &source, err));
    TRY(check_unchanged(mirror, &source, err));
    TRY(mirror_check(table_schema(mirror->base.parts), &source, err));
    TRY(slot_publishes(pg, mirror->slot, &source, &is_published, err));
    if (!is_published)
        return FAIL(err, ERR_UNKNOWN_TABLE, "%s has been taken out of the publication %s",
                    source.shown, mirror->slot);
    bool is_rewritten = source.file != state->file,
         is_altered = source.column_mark != state->column_mark;
    // The first is a volatile default or a USING. No row is sent for either.
    if ((is_rewritten && is_altered) || !facts_still_hold(&state->facts, &source.facts))
        return mirror_outdate(mirror, CHANGED_BY_DDL, err);
    if (source.columns.count > state->columns.count) return reshape(mirror, &source, false, err);
    if (!is_rewritten && !is_altered && source.facts.count == state->facts.count) return 0;
    return mirror_store(mirror, mirror_state_learn(state, &source, state->columns.count), NULL,
                        err);
}

static bool knows_names(const struct mirror *mirror, const struct arrival *arrival) {
    const struct mirror_state *state = &mirror->state;
    if (arrival->partition && !facts_have_partition(&state->facts, arrival->partition->oid))
        return false;
    for (size_t i = 0; i < MIN(arrival->row->count, state->columns.count); i++) {
        const struct known_column *column = &state->columns.items[i];
        struct slice text = arrival->row->items[i].text;
        if (text.data && !column->is_array &&
            !facts_allow_value(&state->facts, column->element, text))
            return false;
    }
    return true;
}

// A transaction is sent before other sessions see it: for long, if it waits for a standby. The
// wait has a bound, as that standby may be this very stream.
static int await_visibility(struct pg *pg, uint32_t xid, struct error *err) {
    for (size_t tries = 0; tries < VISIBILITY_TRIES; tries++) {
        AUTO(pg_result) *locks = NULL;
        TRY(pg_run(pg, &locks, err, "SELECT FROM pg_locks WHERE transactionid = '%u'", xid));
        if (!PQntuples(locks)) break;
        sleep_ms(VISIBILITY_PAUSE_MS);
    }
    return 0;
}

// The catalog is ahead of the stream, so changes may lack columns that the mirror already has.
static int check_shape(const struct mirror *mirror, const struct wire_table *table,
                       struct error *err) {
    const struct known_columns *known = &mirror->state.columns;
    for (size_t i = 0; i < table->columns.count; i++) {
        struct column_identity id = table->columns.items[i].id;
        if (i == known->count) return fail_changed(id.name, err);
        id.number = known->items[i].id.number;
        if (!column_identity_equal(&id, &known->items[i].id))
            return fail_changed(known->items[i].id.name, err);
    }
    return 0;
}

static int check_identity(const struct mirror *mirror, const struct wire_table *table,
                          struct error *err) {
    const struct schema *schema = table_schema(mirror->base.parts);
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    EACH (column, &table->columns) {
        ptrdiff_t position = header_find(&schema->stored, column->id.name);
        if (position >= 0 && in_key[position] && !column->in_identity)
            return FAIL(err, ERR_BAD_ARGUMENTS,
                        "Column %s is in a key of the mirror, but no longer in the source's "
                        "REPLICA IDENTITY",
                        column->id.name);
    }
    return 0;
}

int structure_admit(struct mirror *mirror, struct pg *pg, const struct arrival *arrival,
                    struct error *err) {
    const struct wire_table *table = arrival->table, *partition = arrival->partition;
    if ((table && table->columns.count != mirror->state.columns.count) ||
        !knows_names(mirror, arrival)) {
        TRY(await_visibility(pg, arrival->xid, err));
        TRY(structure_review(mirror, pg, err));
        if (!mirror->state.position) return 0;
        if (!knows_names(mirror, arrival)) return mirror_outdate(mirror, CHANGED_BY_DDL, err);
    }
    if (table) TRY(check_shape(mirror, table, err));
    if (table) TRY(check_identity(mirror, table, err));
    return partition ? check_identity(mirror, partition, err) : 0;
}
