// This program's own fsync stands in for the system's, in SQLite too, and fails on request.
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/unit/storage_fixture.h"

static atomic_int syncs_until_failure; // 0 for never

int fsync(int fd) {
    if (syncs_until_failure && !--syncs_until_failure) return errno = EIO, -1;
    return (int)syscall(SYS_fsync, fd);
}

int fdatasync(int fd) { return fsync(fd); }

enum { ROWS = 20000 }; // so that the part is a file

static int insert(struct fixture *fixture, struct error *err) {
    struct random random = {1};
    AUTO(block) *block = block_empty(&fixture->schema->stored);
    for (; block->rows < ROWS; block->rows++)
        column_push_uint(block->columns[0], random_next(&random));
    return table_insert(fixture->table, block, &(struct insert_options){.max_threads = 1}, err);
}

static struct fixture *create(void) {
    return fixture_create("(x UInt64) ENGINE = MergeTree ORDER BY x");
}

Test(failed_sync, of_a_part_or_its_folder_refuses_that_insert_alone) {
    for (int failing = 1; failing <= 2; failing++) {
        AUTO(fixture) *fixture = create();
        syncs_until_failure = failing;
        MUST_GIVE(ERR_CANNOT_FSYNC, insert, fixture);
        cr_assert_eq(fixture_files(fixture, "parts") + fixture_files(fixture, "tmp"), 0);
        MUST(insert, fixture);
        fixture_close(fixture);
        fixture_open(fixture);
        cr_assert_eq(table_totals(fixture->table).rows, ROWS);
    }
}

Test(failed_sync, of_the_catalog_stops_writes_until_a_restart_and_loses_nothing) {
    AUTO(fixture) *fixture = create();
    MUST(insert, fixture);
    syncs_until_failure = 3;
    MUST_GIVE(ERR_UNKNOWN_STATUS_OF_INSERT, insert, fixture);
    MUST_GIVE(ERR_CANNOT_FSYNC, insert, fixture);
    MUST_GIVE(ERR_CANNOT_FSYNC, catalog_check_synced, storage_catalog(fixture->storage));
    cr_assert_eq(table_totals(fixture->table).rows, ROWS);
    fixture_close(fixture);
    fixture_open(fixture);
    MUST(insert, fixture);
    AUTO(block) *rows = NULL;
    MUST(fixture_scan, fixture, NULL, &rows, NULL);
    cr_assert(rows->rows == 2 * ROWS || rows->rows == 3 * ROWS);
}
