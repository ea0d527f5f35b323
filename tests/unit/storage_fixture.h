// A storage in a temporary folder with one plain table, and seeded random rows to put in it.
#pragma once
#include <criterion/criterion.h>

#include "base/random.h"
#include "storage/table/insert.h"

// Runs a call whose last argument is left out, and which must succeed or fail with `code`.
#define MUST(function, ...) MUST_GIVE(0, function, __VA_ARGS__)
#define MUST_GIVE(code, function, ...)                                                             \
    do {                                                                                           \
        struct error err_ = {0};                                                                   \
        int got_ = function(__VA_ARGS__, &err_);                                                   \
        if (got_ != (code)) cr_assert_fail("%s gave %d: %s", #function, got_, err_.message);       \
    } while (0)

struct fixture {
    char folder[64];
    struct arena arena;
    struct expr_builder builder;
    struct schema *schema;
    struct table_settings settings;
    struct storage *storage;
    struct table *table; // it merges nothing by itself until it is given `settings`
};

// `definition` follows "CREATE TABLE t".
struct fixture *fixture_create(const char *definition);
void fixture_destroy(struct fixture *fixture);
DEFINE_CLEANUP(fixture, fixture_destroy)
void fixture_close(struct fixture *fixture);
void fixture_open(struct fixture *fixture);
void fixture_insert(struct fixture *fixture, const struct block *block);
const struct expr *fixture_bind(struct fixture *fixture, const char *text);
// Every column of the rows that pass `filter`, which may be NULL, in order. Adds to `*blocks`,
// unless it is NULL, how many it read.
MUST_CHECK int fixture_scan(struct fixture *fixture, const char *filter, struct block **out,
                            size_t *blocks, struct error *err);
// How many files a subfolder has.
size_t fixture_files(const struct fixture *fixture, const char *subfolder);

// Values of one of many shapes: constant, in runs, rising, few, sparse or wild.
struct column *random_column(struct random *random, const struct type *type, size_t rows);
struct block *random_block(struct random *random, const struct header *header, size_t rows);
bool columns_are_identical(const struct column *a, const struct column *b);
// A hash of the rows that does not depend on their order.
uint64_t rows_fingerprint(const struct block *block);
