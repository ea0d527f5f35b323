#include "storage/schema/folding.h"

#include "compute/aggregates/stored.h"
#include "storage/schema/declare.h"

#define REPLICATED "Replicated"

static const struct {
    const char *name, *usage;
    size_t least, most; // arguments
} engines[] = {
    [FOLD_NONE] = {"MergeTree", "no arguments: its keys go in PARTITION BY and ORDER BY", 0, 0},
    [FOLD_REPLACING] = {"ReplacingMergeTree", "at most a version and an is_deleted column", 0, 2},
    [FOLD_COLLAPSING] = {"CollapsingMergeTree", "a sign column", 1, 1},
    [FOLD_VERSIONED] = {"VersionedCollapsingMergeTree", "a sign and a version column", 2, 2},
    [FOLD_AGGREGATING] = {"AggregatingMergeTree", "no arguments", 0, 0},
    [FOLD_SUMMING] = {"SummingMergeTree", "at most a column, or a tuple of them, to sum", 0, 1},
};

const char *fold_engine_name(enum fold_kind kind) { return engines[kind].name; }

struct ast_list folding_arguments(const struct engine_clause *engine) {
    struct ast_list all = engine->arguments;
    size_t skipped = 0;
    while (text_starts_with(engine->name, REPLICATED) && skipped < MIN(all.count, 2UL) &&
           all.items[skipped]->kind == AST_LITERAL)
        skipped++;
    return skipped < all.count ? (struct ast_list){all.items + skipped, all.count - skipped}
                               : (struct ast_list){0};
}

static bool is_version_type(const struct type *type) {
    return !type->nullable && (type_is_integer(type) || type_is_temporal(type));
}
static bool is_flag_type(const struct type *type) {
    return !type->nullable && type_is_integer(type) && type->physical == TYPE_UINT8;
}
static bool is_sign_type(const struct type *type) {
    return !type->nullable && type->kind == TYPE_INT8;
}

static int find_column(const struct schema *schema, const struct ast *node, const char *purpose,
                       ptrdiff_t *position, struct error *err) {
    if (node->kind != AST_IDENTIFIER)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The engine needs the name of a column %s", purpose);
    const struct schema_column *column = schema_find_identifier(schema, node);
    if (!column || !is_stored_kind(column->default_kind))
        return FAIL(err, ERR_NO_SUCH_COLUMN_IN_TABLE, "The table stores no column %s to use %s",
                    node->name, purpose);
    *position = (ptrdiff_t)column->position;
    return 0;
}

struct special {
    const char *purpose, *wanted;
    bool (*fits)(const struct type *type);
};

static const struct special as_version = {"as the version", "an integer, a date or a time",
                                          is_version_type},
                            as_flag = {"as is_deleted", "UInt8", is_flag_type},
                            as_sign = {"as the sign", "Int8", is_sign_type};

static int find_special(const struct schema *schema, size_t argument, const struct special *special,
                        ptrdiff_t *position, struct error *err) {
    const struct ast_list *arguments = &schema->folding.arguments;
    if (argument >= arguments->count) return 0;
    TRY(find_column(schema, arguments->items[argument], special->purpose, position, err));
    const struct field *field = &schema->stored.items[*position];
    if (special->fits(field->type)) return 0;
    return FAIL(err, ERR_BAD_TYPE_OF_FIELD, "To serve %s, column %s must be %s, not %s",
                special->purpose, field->name, special->wanted, field->type->name);
}

static int declare_mirror(struct schema *schema, struct error *err) {
    struct folding *folding = &schema->folding;
    folding->kind = FOLD_REPLACING;
    ARENA_PUSH(&schema->arena, &folding->arguments, ast_identifier(&schema->arena, "_version"));
    ARENA_PUSH(&schema->arena, &folding->arguments, ast_identifier(&schema->arena, "_sign"));
    TRY(find_special(schema, 0, &as_version, &folding->version, err));
    return find_special(schema, 1, &as_sign, &folding->sign, err);
}

int folding_declare(struct schema *schema, const struct engine_clause *engine, struct error *err) {
    struct folding *folding = &schema->folding;
    *folding = (struct folding){.version = -1, .deleted = -1, .sign = -1};
    const char *name = engine->name ? engine->name : "";
    if (text_equal(name, MIRROR_ENGINE)) return declare_mirror(schema, err);
    if (text_starts_with(name, REPLICATED)) name += strlen(REPLICATED);
    for (enum fold_kind kind = 0; kind < COUNT_OF(engines); kind++)
        if (text_equal(name, engines[kind].name)) folding->kind = kind;
    if (!text_equal(name, engines[folding->kind].name)) return 0; // of another family
    struct ast_list given = folding_arguments(engine);
    if (given.count < engines[folding->kind].least || given.count > engines[folding->kind].most)
        return FAIL(err, folding->kind ? ERR_NUMBER_OF_ARGUMENTS_DOESNT_MATCH : ERR_BAD_ARGUMENTS,
                    "Engine %s takes %s", name, engines[folding->kind].usage);
    TRY(schema_copy_list(schema, &given, &folding->arguments, err));
    if (folding->kind == FOLD_REPLACING) {
        TRY(find_special(schema, 0, &as_version, &folding->version, err));
        TRY(find_special(schema, 1, &as_flag, &folding->deleted, err));
    } else if (folding_selects(folding)) {
        TRY(find_special(schema, 0, &as_sign, &folding->sign, err));
        TRY(find_special(schema, 1, &as_version, &folding->version, err));
    }
    if (given.count < 2 ||
        (folding->version != folding->deleted && folding->version != folding->sign))
        return 0;
    return FAIL(err, ERR_BAD_ARGUMENTS, "Engine %s needs two different columns", name);
}

// Marks the columns that SummingMergeTree's argument lists, or all without one.
static int mark_listed(struct schema *schema, const bool *in_key, bool *listed, struct error *err) {
    const struct ast_list *arguments = &schema->folding.arguments;
    memset(listed, !arguments->count, schema->stored.count);
    if (!arguments->count) return 0;
    struct ast_list names = ast_key_parts(&schema->arena, arguments->items[0]);
    EACH (name, &names) {
        bool is_nested = false;
        for (size_t i = 0; (*name)->kind == AST_IDENTIFIER && i < schema->stored.count; i++)
            if (slice_is(nested_name(schema->stored.items[i].name), (*name)->name))
                is_nested = listed[i] = true;
        if (is_nested) continue;
        ptrdiff_t position = -1;
        TRY(find_column(schema, *name, "for summing", &position, err));
        if (in_key[position])
            return FAIL(err, ERR_BAD_ARGUMENTS, "Column %s is in a key, so it cannot be summed",
                        (*name)->name);
        listed[position] = true;
    }
    return 0;
}

static bool ends_with(struct slice text, const char *end) {
    size_t size = strlen(end);
    return text.size >= size && slice_is(SLICE(text.data + text.size - size, size), end);
}

// Gives roles to the columns of the Nested that begins at `first`, if they make a map to sum.
static void assign_map(const struct schema *schema, size_t first, const bool *summable,
                       struct folded_column *columns) {
    struct slice name = nested_name(schema->stored.items[first].name);
    AUTO_FREE enum column_role *roles = mem_alloc(schema->stored.count * sizeof *roles);
    bool has_values = false;
    for (size_t i = 0; i < schema->stored.count; i++) {
        const struct field *field = &schema->stored.items[i];
        if (!slice_equal(nested_name(field->name), name)) continue;
        if (i < first || !summable[i] || field->type->kind != TYPE_ARRAY) return;
        const struct type *element = field->type->children[0];
        struct slice own = slice_of(field->name);
        bool is_key =
            i == first || ends_with(own, "ID") || ends_with(own, "Key") || ends_with(own, "Type");
        if (is_key ? element->child_count || type_is_float(element) : !type_is_numeric(element))
            return;
        roles[i] = is_key ? ROLE_MAP_KEY : ROLE_MAP_VALUE;
        has_values |= !is_key;
    }
    for (size_t i = 0; has_values && i < schema->stored.count; i++)
        if (roles[i]) columns[i] = (struct folded_column){roles[i], .map = first};
}

int folding_assign_roles(struct schema *schema, struct error *err) {
    struct folding *folding = &schema->folding;
    if (folding_selects(folding)) return 0;
    size_t count = schema->stored.count;
    struct folded_column *columns = ARENA_ARRAY(&schema->arena, struct folded_column, count);
    folding->columns = columns;
    AUTO_FREE bool *in_key = schema_key_columns(schema);
    AUTO_FREE bool *summable = mem_alloc(count);
    if (folding->kind == FOLD_SUMMING) TRY(mark_listed(schema, in_key, summable, err));
    for (size_t i = 0; i < count; i++) summable[i] &= !in_key[i];
    for (size_t i = 0; i < count; i++) {
        const struct field *field = &schema->stored.items[i];
        if (in_key[i] || columns[i].role) continue;
        TRY(aggregate_of_column(field->type, &schema->arena, &columns[i].aggregate, err));
        if (columns[i].aggregate)
            columns[i].role = ROLE_AGGREGATE;
        else if (summable[i] && type_is_numeric(field->type))
            columns[i].role = ROLE_SUM;
        else if (ends_with(nested_name(field->name), "Map"))
            assign_map(schema, i, summable, columns);
    }
    return 0;
}
