#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>

#include "tests/unit/storage_fixture.h"

static const char any_table[] = "(x UInt8) ENGINE = MergeTree ORDER BY x";

static int list_entry(void *context, const char *key, struct slice value,
                      UNUSED struct error *err) {
    buffer_printf(context, "%s=%.*s ", key, SLICE_ARGS(value));
    return 0;
}

static void assert_entries(struct fixture *fixture, const char *prefix, const char *expected) {
    AUTO(buffer) found = {0};
    MUST(catalog_scan, storage_catalog(fixture->storage), prefix, list_entry, &found);
    cr_assert_str_eq(buffer_text(&found), expected);
}

Test(catalog, lazy_and_durable_batches_apply_in_order_and_survive_a_restart) {
    AUTO(fixture) *fixture = fixture_create(any_table);
    struct catalog *catalog = storage_catalog(fixture->storage);
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, "a/1", slice_of("old"));
    catalog_put(&batch, "a/é/1", slice_of("gone"));
    catalog_put(&batch, "a0", slice_of("outside"));
    catalog_commit_lazy(catalog, &batch);
    catalog_put(&batch, "a/1", slice_of("new"));
    catalog_delete_prefix(&batch, "a/é");
    MUST(catalog_commit, catalog, &batch);
    catalog_put(&batch, "a/2", slice_of(""));
    catalog_commit_lazy(catalog, &batch);
    assert_entries(fixture, "a/", "a/1=new a/2= ");
    catalog_delete(&batch, "a/1");
    catalog_commit_lazy(catalog, &batch);
    fixture_close(fixture);
    fixture_open(fixture);
    assert_entries(fixture, "a", "a/2= a0=outside ");
}

static int commit_one(void *catalog, size_t item, struct error *err) {
    static const char value[2000];
    char key[32];
    snprintf(key, sizeof key, "n/%04zu", item);
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, key, SLICE(value, sizeof value));
    return catalog_commit(catalog, &batch, err);
}

static int count_in_order(void *context, const char *key, UNUSED struct slice value,
                          struct error *err) {
    uint64_t *count = context, number = 0;
    if (!slice_to_u64(slice_of(key + 2), &number) || number != (*count)++)
        return FAIL(err, ERR_LOGICAL_ERROR, "%s is out of order", key);
    return 0;
}

Test(catalog, concurrent_commits_all_arrive_and_a_long_scan_sees_each_once) {
    AUTO(fixture) *fixture = fixture_create(any_table);
    struct catalog *catalog = storage_catalog(fixture->storage);
    MUST(parallel_for, 400, 0, commit_one, catalog);
    uint64_t count = 0;
    MUST(catalog_scan, catalog, "n/", count_in_order, &count);
    cr_assert_eq(count, 400);
}

Test(catalog, a_refused_write_leaves_no_trace_and_keeps_the_lazy_batches_before_it) {
    AUTO(fixture) *fixture = fixture_create(any_table);
    struct catalog *catalog = storage_catalog(fixture->storage);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, RLIM_INFINITY});
    AUTO(catalog_batch) batch = {0};
    catalog_put(&batch, "a/lazy", slice_of("1"));
    catalog_commit_lazy(catalog, &batch);
    catalog_put(&batch, "a/refused", slice_of("2"));
    struct error err;
    int code = catalog_commit(catalog, &batch, &err);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    cr_assert_neq(code, 0);
    assert_entries(fixture, "a/", "a/lazy=1 ");
}
