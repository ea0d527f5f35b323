#include "tests/unit/storage_fixture.h"

#include <math.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "compute/expression/bind.h"
#include "sql/parser.h"
#include "storage/table/scan.h"

void fixture_open(struct fixture *fixture) {
    MUST(storage_open, &(struct storage_options){.folder = fixture->folder}, &fixture->storage);
    struct table_settings no_merges = fixture->settings;
    no_merges.max_bytes_to_merge_at_max_space_in_pool = 1;
    struct table_options options = {{1, 2}, "test", "t", fixture->schema, &no_merges, NULL};
    MUST(table_open, fixture->storage, &options, &fixture->table);
}

void fixture_close(struct fixture *fixture) {
    table_close(fixture->table);
    table_unref(MOVE(fixture->table));
    storage_close(MOVE(fixture->storage));
}

struct fixture *fixture_create(const char *definition) {
    static const struct function_context context = {"", "", "", "", .now_us = 0};
    struct fixture *fixture = NEW(fixture);
    *fixture = (struct fixture){"/tmp/ramet-test-XXXXXX", .builder = {&fixture->arena, &context}};
    MUST(log_configure, &(struct log_options){.level = LOG_NONE});
    cr_assert(mkdtemp(fixture->folder));
    struct statement *statement = NULL;
    MUST(parse_statement, slice_of(arena_printf(&fixture->arena, "CREATE TABLE t %s", definition)),
         &fixture->arena, &statement);
    MUST(schema_create, &statement->create_table, &fixture->schema);
    settings_init(table_setting_list(), &fixture->settings);
    MUST(table_settings_apply, &fixture->settings, &statement->create_table.engine.settings);
    fixture_open(fixture);
    return fixture;
}

void fixture_destroy(struct fixture *fixture) {
    if (fixture->storage) fixture_close(fixture);
    MUST(folder_remove, fixture->folder);
    schema_unref(fixture->schema);
    arena_cleanup(&fixture->arena);
    mem_free(fixture);
}

void fixture_insert(struct fixture *fixture, const struct block *block) {
    MUST(table_insert, fixture->table, block, &(struct insert_options){.max_threads = 2});
}

const struct expr *fixture_bind(struct fixture *fixture, const char *text) {
    struct ast *tree = NULL;
    const struct expr *expr = NULL;
    MUST(parse_expression, slice_of(text), &fixture->arena, &tree);
    MUST(bind_expr, &(struct binder){fixture->builder, &fixture->schema->stored, NULL}, tree,
         &expr);
    return expr;
}

int fixture_scan(struct fixture *fixture, const char *filter, struct block **out, size_t *blocks,
                 struct error *err) {
    const struct header *columns = &fixture->schema->stored;
    struct scan_request request = {columns, columns->count,
                                   filter ? fixture_bind(fixture, filter) : NULL,
                                   .builder = &fixture->builder, .lanes = 1};
    AUTO(scan) *scan = NULL;
    TRY(scan_create(fixture->table, &request, &scan, err));
    if (blocks) *blocks += scan_totals(scan).blocks;
    AUTO(block) *all = block_empty(columns);
    for (;;) {
        struct scan_result result;
        TRY(scan_next(scan, 0, &result, err));
        AUTO(block) *block = result.block;
        if (!block) return *out = MOVE(all), 0;
        TRY(block_append(all, block, 0, block->rows, err));
    }
}

size_t fixture_files(const struct fixture *fixture, const char *subfolder) {
    AUTO(arena) arena = {0};
    struct name_list names = {0};
    MUST(folder_list, arena_printf(&arena, "%s/%s", fixture->folder, subfolder), &arena, &names);
    return names.count;
}

struct pattern {
    uint64_t kind, mask, base, last;
};

static uint64_t next_number(struct random *random, struct pattern *pattern) {
    uint64_t noise = random_next(random) & pattern->mask;
    switch (pattern->kind) {
    case 0: return pattern->base;
    case 1: return pattern->last = random_below(random, 20) ? pattern->last : noise;
    case 2: return pattern->last += noise % 5;
    case 3: return hash_mix(noise % 7) & pattern->mask;
    case 4: return random_below(random, 50) ? 0 : noise;
    case 5: return noise - pattern->mask / 2;
    default: return pattern->base + noise;
    }
}

static void push_text(struct column *column, uint64_t number, const struct pattern *pattern) {
    AUTO(buffer) text = {0};
    for (size_t i = 0; i < pattern->base % 3 * 20; i++)
        buffer_put(&text, pattern->base & 8 ? '\xff' : 'p');
    for (; number; number /= 5) buffer_put(&text, "\0ab\x80\xff"[number % 5]);
    while (text.size < column->type->width) buffer_put(&text, 0);
    if (column->type->width) text.size = column->type->width;
    column_push_string(column, buffer_slice(&text));
}

static double float_of(uint64_t number, const struct pattern *pattern) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 1e300, 5e-324};
    if (pattern->base % 4 == 0 && number % 97 < COUNT_OF(odd)) return odd[number % 97];
    return (double)(int64_t)number / (pattern->base % 3 ? 100 : 7);
}

static void push_value(struct random *random, struct column *column, struct pattern *pattern) {
    const struct type *type = column->type;
    uint64_t number = next_number(random, pattern);
    if (type->nullable && pattern->base % 3 && !random_below(random, 4)) {
        column_push_default(column);
    } else if (type->child_count) {
        size_t count = type->kind == TYPE_ARRAY ? number % 4 : type->child_count;
        for (size_t i = 0; i < count; i++)
            push_value(random, column->children[type->kind == TYPE_ARRAY ? 0 : i], pattern);
        column_push_nested(column);
    } else if (type_is_float(type)) {
        column_push_float(column, float_of(number, pattern));
    } else if (type->physical <= TYPE_INT64) {
        column_push_uint(column, number);
    } else {
        push_text(column, number, pattern);
    }
}

struct column *random_column(struct random *random, const struct type *type, size_t rows) {
    struct pattern pattern = {.kind = random_below(random, 8)};
    pattern.mask = UINT64_MAX >> random_below(random, 64);
    pattern.base = random_next(random);
    pattern.last = pattern.base >>= random_below(random, 60);
    struct column *column = column_empty(type);
    for (size_t i = 0; i < rows; i++) push_value(random, column, &pattern);
    return column;
}

struct block *random_block(struct random *random, const struct header *header, size_t rows) {
    struct block *block = block_create(header->count, rows);
    for (size_t i = 0; i < header->count; i++)
        block->columns[i] = random_column(random, header->items[i].type, rows);
    return block;
}

bool columns_are_identical(const struct column *a, const struct column *b) {
    AUTO(buffer) left = {0};
    AUTO(buffer) right = {0};
    for (size_t row = 0; row < a->rows; row++) column_serialize(a, row, &left);
    for (size_t row = 0; row < b->rows; row++) column_serialize(b, row, &right);
    return a->rows == b->rows && slice_equal(buffer_slice(&left), buffer_slice(&right));
}

uint64_t rows_fingerprint(const struct block *block) {
    AUTO(buffer) bytes = {0};
    uint64_t sum = 0;
    for (size_t row = 0; row < block->rows; row++) {
        bytes.size = 0;
        for (size_t i = 0; i < block->count; i++) column_serialize(block->columns[i], row, &bytes);
        sum += hash_bytes(bytes.data, bytes.size);
    }
    return sum;
}
