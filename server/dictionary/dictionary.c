#include "server/dictionary/dictionary.h"

#include "base/clock.h"
#include "compute/column/cast.h"
#include "compute/expression/bind.h"
#include "server/context/databases.h"
#include "server/context/statement.h"
#include "server/context/table_argument.h"
#include "server/dictionary/source.h"

enum { MAX_NESTED_LOADS = 8, FIRST_RETRY_MS = 5000, POLL_MS = 100 };

static const struct relation_methods methods;

struct dictionary *dictionary_of(struct engine_table *table) {
    return table && table->relation.methods == &methods
               ? CONTAINER_OF(table, struct dictionary, base)
               : NULL;
}

static int find(struct query *query, struct table_name name, struct dictionary **out,
                struct error *err) {
    if ((*out = dictionary_of(databases_find(query, name)))) return 0;
    return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "system.dictionaries lists them.",
                     "Dictionary %s.%s does not exist", name.database, name.table);
}

int dictionary_open(struct query *query, struct table_name name, struct dictionary **out,
                    struct error *err) {
    if (!query_may_read_whole(query, name))
        TRY(query_authorize(query, PRIVILEGE_DICTGET, name, err));
    TRY(query_refuse_row_filter(query, name, "a lookup in a dictionary", err));
    return find(query, name, out, err);
}

static int read_source(struct dictionary *self, struct query *caller, struct contents **out,
                       struct error *err) {
    if (caller->distributed_depth >= MAX_NESTED_LOADS)
        return FAIL(err, ERR_TOO_DEEP_RECURSION, "Dictionaries read each other more than %d deep",
                    MAX_NESTED_LOADS);
    struct statement *definition = NULL;
    AUTO(session) session = {0};
    TRY(engine_table_definition(&self->base, &caller->arena, &definition, err));
    AUTO(query) *loader = NULL;
    TRY(dictionary_source_loader(caller, &definition->create_table, &session, &loader, err));
    TRACK(loader->tracker);
    loader->distributed_depth = caller->distributed_depth + 1;
    struct stream *rows = NULL;
    TRY(engine_table_definition(&self->base, &loader->arena, &definition, err));
    TRY(dictionary_source_open(loader, &definition->create_table, &rows, err));
    return contents_load(&self->shape, loader, rows, caller, out, err);
}

// A load that failed is tried again sooner, with pauses that double.
static bool is_stale(const struct dictionary *self) {
    uint64_t failures = self->status.failures, pause_ms = self->lifetime_ms;
    if (failures && failures < 32 && pause_ms != UINT64_MAX)
        pause_ms = MIN(pause_ms, (uint64_t)FIRST_RETRY_MS << (failures - 1));
    return !self->loaders && clock_ms() - self->status.tried_ms >= pause_ms;
}

enum turn { USE_ROWS, LOAD_ROWS, ASK_AGAIN };

// Counts the caller among the loaders if it is to load. With `may_wait`, it waits a while for a
// first load that is under way, so that a crowd of queries does not hold a copy each.
static enum turn take_turn(struct dictionary *self, bool is_forced, bool may_wait) {
    LOCK(&self->mutex);
    if (may_wait && self->loaders && !self->status.contents && self->lifetime_ms) {
        condition_wait_until(&self->load_ended, &self->mutex, clock_ms() + POLL_MS);
        return ASK_AGAIN;
    }
    bool is_due = is_forced || !self->status.contents || !self->lifetime_ms || is_stale(self);
    self->loaders += is_due;
    return is_due ? LOAD_ROWS : USE_ROWS;
}

static int load(struct dictionary *self, struct query *caller, struct error *err) {
    uint64_t began_ms = clock_ms();
    uint32_t began_s = wall_clock_s();
    AUTO(contents) *contents = NULL;
    int code = read_source(self, caller, &contents, err);
    if (code) {
        struct table_label label = engine_table_label(&self->base);
        error_prefix(err, "Cannot load the dictionary %s.%s: ", label.database, label.table);
    }
    bool gave_up = code && query_check(caller, &(struct error){0});
    LOCK(&self->mutex);
    struct dictionary_status *status = &self->status;
    self->loaders--;
    condition_broadcast(&self->load_ended);
    if (gave_up) return code; // which says nothing about the source
    if (began_ms < status->tried_ms && status->contents)
        return code; // a later load has ended first
    status->tried_ms = began_ms;
    status->started_s = began_s;
    status->duration_ms = clock_ms() - began_ms;
    status->failures = code ? status->failures + 1 : 0;
    status->failure = code ? *err : (struct error){0};
    if (code) return code;
    status->loaded_s = wall_clock_s();
    SWAP(status->contents, contents);
    return 0;
}

static void release(void *contents) { contents_unref(contents); }

static bool is_loaded(struct dictionary *self) {
    LOCK(&self->mutex);
    return self->status.contents;
}

int dictionary_contents(struct dictionary *self, struct query *query, const struct contents **out,
                        struct error *err) {
    // Scripts and RESTORE fill the source after they have defined what uses the dictionary.
    if (query->defines_view && !is_loaded(self)) {
        struct contents *own = NULL;
        TRY(read_source(self, query, &own, err));
        arena_defer(&query->arena, release, own);
        return *out = own, 0;
    }
    enum turn turn;
    // A query that another has started may be the very load that it would wait for.
    while ((turn = take_turn(self, false, !query->distributed_depth)) == ASK_AGAIN)
        TRY(query_check(query, err));
    int code = turn == LOAD_ROWS ? load(self, query, err) : 0;
    LOCK(&self->mutex);
    if (code && (!self->status.contents || !self->lifetime_ms)) return code;
    *out = self->status.contents;
    arena_defer(&query->arena, release, contents_ref(self->status.contents));
    return 0;
}

static int read_rows(struct relation *relation, struct query *query,
                     const struct read_request *request, struct stream **out, struct error *err) {
    struct dictionary *self = CONTAINER_OF(relation, struct dictionary, base.relation);
    const struct contents *contents = NULL;
    AUTO(block) *rows = NULL;
    TRY(dictionary_contents(self, query, &contents, err));
    TRY(block_slice(contents->rows, 0, contents_count(contents), &rows, err));
    *out = stream_of_columns(query, self->shape.columns, rows, request);
    return query_count_read(query, rows->rows, block_bytes(rows), err);
}

static const struct relation_methods methods = {read_rows};

static const char *simple_layout(const struct dictionary_clause *clause) {
    const char *kind = clause->layout.kind;
    return kind + (text_starts_with(kind, "COMPLEX_KEY_") ? strlen("COMPLEX_KEY_") : 0);
}

// All but DIRECT are the same hash table here.
static int check_layout(const struct dictionary_clause *clause, struct error *err) {
    static const char *const layouts[] = {"FLAT", "HASHED", "SPARSE_HASHED", "HASHED_ARRAY",
                                          "CACHE"};
    if (text_equal(simple_layout(clause), "DIRECT")) return 0;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (!text_equal(simple_layout(clause), layouts[i])) continue;
        if (clause->has_lifetime) return 0;
        return FAIL_HINT(err, ERR_INCORRECT_DICTIONARY_DEFINITION, "LIFETIME(0) never reloads it.",
                         "The dictionary needs a LIFETIME");
    }
    return FAIL(err, ERR_NOT_IMPLEMENTED, "The dictionary layout %s is not implemented",
                clause->layout.kind);
}

static int prepare(UNUSED struct query *query, struct create_table *create, struct error *err) {
    const struct dictionary_clause *clause = create->dictionary;
    if (!clause)
        return FAIL_HINT(err, ERR_NOT_IMPLEMENTED, "Read the dictionary by its own name.",
                         "A table of the engine Dictionary is not implemented");
    return check_layout(clause, err);
}

static void release_column(void *column) { column_unref(column); }

static int find_absent(struct dictionary *self, const struct ast *given, const struct type *type,
                       const struct column **out, struct error *err) {
    static const struct function_context no_query = {"", "", "", ""};
    const struct column *value = NULL;
    struct column *typed = NULL;
    if (given)
        TRY(bind_constant(&(struct expr_builder){&self->arena, &no_query}, given, &value, err));
    if (given) TRY(column_cast(value, type, CAST_INSERT, &typed, err));
    if (!given) typed = column_defaults(type, 1);
    arena_defer(&self->arena, release_column, typed);
    *out = typed;
    return 0;
}

static int read_shape(struct dictionary *self, const struct table_spec *spec, struct error *err) {
    const struct dictionary_clause *clause = spec->create->dictionary;
    const struct header *columns = &spec->schema->stored;
    struct dictionary_shape *shape = &self->shape;
    *shape = (struct dictionary_shape){
        columns, .absent = ARENA_ARRAY(&self->arena, const struct column *, columns->count),
        .parent = -1, .last_wins = text_equal(clause->layout.kind, "FLAT")};
    if (columns->count != clause->attributes.count)
        return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                    "A dictionary cannot have a Nested attribute");
    EACH (name, &clause->key) {
        ptrdiff_t position = header_find(columns, (*name)->name);
        if (position < 0)
            return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                        "The key %s is not among the dictionary's attributes", (*name)->name);
        ARENA_PUSH(&self->arena, &shape->key, (size_t)position);
    }
    for (size_t i = 0; i < columns->count; i++) {
        TRY(find_absent(self, clause->attributes.items[i].absent, columns->items[i].type,
                        &shape->absent[i], err));
        if (!clause->attributes.items[i].hierarchical) continue;
        if (shape->parent >= 0 || shape->key.count != 1 ||
            !type_is_integer(columns->items[i].type) ||
            !type_is_integer(columns->items[shape->key.items[0]].type))
            return FAIL(err, ERR_INCORRECT_DICTIONARY_DEFINITION,
                        "A hierarchy takes one key and one HIERARCHICAL attribute, both integers");
        shape->parent = (ptrdiff_t)i;
    }
    return 0;
}

static void destroy(struct engine_table *table) {
    struct dictionary *self = CONTAINER_OF(table, struct dictionary, base);
    contents_unref(self->status.contents);
    arena_cleanup(&self->arena);
    mem_free(self);
}

static int open_dictionary(const struct table_spec *spec, struct engine_table **out,
                           struct error *err) {
    const struct dictionary_clause *clause = spec->create->dictionary;
    struct dictionary *self = NEW(dictionary);
    uint64_t lifetime_s = MAX(clause->min_lifetime_s, clause->max_lifetime_s);
    self->base.relation.methods = &methods;
    self->mutex = MUTEX_INIT(LOCK_TABLE);
    self->lifetime_ms = text_equal(simple_layout(clause), "DIRECT") ? 0
                        : lifetime_s && lifetime_s < UINT32_MAX     ? lifetime_s * 1000
                                                                    : UINT64_MAX;
    int code = read_shape(self, spec, err);
    if (code) return destroy(&self->base), code;
    *out = &self->base;
    return 0;
}

REGISTER(engine, dictionary) = {
    .name = "Dictionary", .prepare = prepare, .open = open_dictionary, .destroy = destroy};

static int open_function(struct query *query, const struct ast *call, struct relation **out,
                         struct error *err) {
    struct table_name name;
    struct dictionary *dictionary = NULL;
    if (call->arguments.count != 1)
        return FAIL(err, ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH,
                    "dictionary takes a dictionary's name");
    TRY(query_read_table_argument(query, call->arguments.items[0], &name, err));
    TRY(dictionary_open(query, name, &dictionary, err));
    *out = &dictionary->base.relation;
    return 0;
}

REGISTER(table_function, dictionary) = {"dictionary", open_function};

static int reload_one(struct query *query, const struct statement *statement, struct error *err) {
    struct dictionary *dictionary = NULL;
    TRY(find(query, statement->system.table, &dictionary, err));
    take_turn(dictionary, true, false);
    return load(dictionary, query, err);
}

// One that fails does not keep the others from loading.
static int reload_all(struct query *query, UNUSED const struct statement *statement,
                      struct error *err) {
    struct table_list tables = databases_tables(query, NULL);
    int code = 0;
    EACH (table, &tables) {
        struct dictionary *dictionary = dictionary_of(*table);
        struct error failure;
        if (dictionary && take_turn(dictionary, true, false) == LOAD_ROWS &&
            load(dictionary, query, &failure) && !code)
            code = (*err = failure).code;
    }
    return code;
}

REGISTER(statement_handler, reload_dictionary) = {STATEMENT_SYSTEM, SYSTEM_RELOAD_DICTIONARY,
                                                  .run = reload_one};
REGISTER(statement_handler, reload_dictionaries) = {STATEMENT_SYSTEM, SYSTEM_RELOAD_DICTIONARIES,
                                                    .run = reload_all};
