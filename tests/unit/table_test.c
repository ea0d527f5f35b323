#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "storage/part/spool.h"
#include "storage/table/plain.h"
#include "tests/unit/storage_fixture.h"

static const char numbers[] = "(x UInt64) ENGINE = MergeTree ORDER BY tuple()";

enum { INLINE_ROWS = 10, FILE_ROWS = 10000 };

static struct block *noise(const struct fixture *fixture, uint64_t seed, size_t rows) {
    struct random random = {seed};
    struct block *block = block_empty(&fixture->schema->stored);
    for (; block->rows < rows; block->rows++)
        column_push_uint(block->columns[0], random_next(&random));
    return block;
}

static void insert_noise(struct fixture *fixture, uint64_t seed, size_t rows) {
    AUTO(block) *block = noise(fixture, seed, rows);
    fixture_insert(fixture, block);
}

static uint64_t contents(struct fixture *fixture) {
    AUTO(block) *block = NULL;
    MUST(fixture_scan, fixture, NULL, &block, NULL);
    return rows_fingerprint(block);
}

static void restart(struct fixture *fixture) {
    fixture_close(fixture);
    fixture_open(fixture);
}

static void assert_parts(struct fixture *fixture, const char *expected) {
    AUTO(part_list) parts = {0};
    AUTO(buffer) names = {0};
    table_active_parts(fixture->table, &parts);
    for (size_t i = 0; i < parts.count; i++)
        buffer_printf(&names, "%s%s", i ? " " : "", part_label(parts.items[i]).text);
    cr_assert_str_eq(buffer_text(&names), expected);
}

static struct part *part_named(struct fixture *fixture, const char *text) {
    struct part_name name;
    cr_assert(part_name_parse(slice_of(text), &name));
    return table_covering_part(fixture->table, &name);
}

Test(table, a_restart_keeps_every_row_once_and_the_numbering) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    insert_noise(fixture, 1, INLINE_ROWS);
    insert_noise(fixture, 2, FILE_ROWS);
    uint64_t before = contents(fixture);
    restart(fixture);
    bool merged = false;
    MUST(table_optimize, fixture->table, &(struct optimize_request){.final = true}, &merged);
    restart(fixture);
    cr_assert_eq(contents(fixture), before);
    insert_noise(fixture, 3, INLINE_ROWS);
    assert_parts(fixture, "all_1_2_1 all_3_3_0");
}

Test(table, truncating_frees_the_files_but_not_under_a_reader) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    insert_noise(fixture, 1, INLINE_ROWS);
    insert_noise(fixture, 2, FILE_ROWS);
    restart(fixture);
    {
        AUTO(part_list) held = {0};
        table_active_parts(fixture->table, &held);
        MUST(table_truncate, fixture->table, NULL);
        assert_parts(fixture, "");
        for (size_t i = 0; i < held.count; i++) MUST(part_verify, held.items[i]);
    }
    restart(fixture);
    assert_parts(fixture, "");
    cr_assert_eq(fixture_files(fixture, "parts") + fixture_files(fixture, "detached"), 0);
}

// Returns the size of the part.
static off_t check_flip(off_t at) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    insert_noise(fixture, 1, FILE_ROWS);
    struct part *part = part_named(fixture, "all_1_1_0");
    AUTO_FREE char *path = part_path(part);
    off_t size = (off_t)part->size;
    part_unref(part);
    AUTO_FD fd = open(path, O_RDWR);
    char byte;
    cr_assert_eq(pread(fd, &byte, 1, at), 1);
    byte ^= 0x10;
    cr_assert_eq(pwrite(fd, &byte, 1, at), 1);
    restart(fixture);
    AUTO(block) *block = NULL;
    struct error err;
    bool merged = false; // a scan reads all but the keys, which a merge does
    cr_assert(fixture_scan(fixture, NULL, &block, NULL, &err) ||
                  table_optimize(fixture->table, &(struct optimize_request){.final = true}, &merged,
                                 &err),
              "offset %ld", at);
    cr_assert(strstr(err.message, "all_1_1_0"), "%s", err.message);
    return size;
}

Test(table, no_flipped_byte_of_a_part_goes_unnoticed) {
    off_t size = check_flip(0);
    for (off_t at = 3; at < size; at += at < 8 || at > size - 160 ? 3 : MIN(9000L, size - 157 - at))
        check_flip(at);
}

static int receive(struct fixture *fixture, struct part *sent, size_t size, struct part **out,
                   struct error *err) {
    AUTO(part_bytes) bytes = {0};
    TRY(part_open(sent, &bytes, err));
    AUTO_FREE char *copy = mem_alloc(size);
    TRY(part_bytes_read(&bytes, 0, copy, size, err));
    AUTO(part_spool) *spool = part_spool_create(storage_parts(fixture->storage));
    for (size_t at = 0; at < size; at += 1000)
        TRY(part_spool_write(spool, SLICE(copy + at, MIN(size - at, 1000UL)), err));
    return part_spool_finish(spool, &sent->digest, out, err);
}

Test(table, a_received_part_is_verified_and_stays_staged_until_it_is_named) {
    for (size_t rows = INLINE_ROWS; rows <= FILE_ROWS; rows *= FILE_ROWS / INLINE_ROWS) {
        AUTO(fixture) *sender = fixture_create(numbers);
        AUTO(fixture) *receiver = fixture_create(numbers);
        insert_noise(sender, 1, rows);
        AUTO(part) *sent = part_named(sender, "all_1_1_0");
        struct part *copy = NULL;
        MUST_GIVE(ERR_CHECKSUM_DOESNT_MATCH, receive, receiver, sent, sent->size - 1, &copy);
        cr_assert_eq(fixture_files(receiver, "tmp"), 0);
        MUST(receive, receiver, sent, sent->size, &copy);
        copy->origin = sent->origin;
        MUST(table_stage, receiver->table, &(struct part_list){&copy, 1, 1});
        part_unref(copy);
        restart(receiver);
        assert_parts(receiver, "");
        struct part_list staged = {0};
        table_staged_parts(receiver->table, &staged);
        cr_assert(staged.count == 1 && uuid_equal(staged.items[0]->origin, sent->origin));
        MUST(table_activate, receiver->table, staged.items[0], &sent->name, NULL);
        part_list_cleanup(&staged);
        restart(receiver);
        cr_assert_eq(contents(receiver), contents(sender));
    }
}

Test(table, a_file_that_the_catalog_does_not_know_is_kept_aside) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    insert_noise(fixture, 1, FILE_ROWS);
    fixture_close(fixture);
    MUST(folder_remove, arena_printf(&fixture->arena, "%s/catalog.sqlite", fixture->folder));
    fixture_open(fixture);
    cr_assert_eq(fixture_files(fixture, "parts"), 0);
    cr_assert_eq(fixture_files(fixture, "detached"), 1);
}

Test(table, a_repeated_batch_is_stored_once_even_after_a_restart) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    AUTO(block) *block = noise(fixture, 1, INLINE_ROWS);
    struct insert_options batch = {.token = "batch", .always_remember = true};
    for (size_t i = 0; i < 3; i++) {
        MUST(table_insert, fixture->table, block, &batch);
        if (i) restart(fixture);
    }
    assert_parts(fixture, "all_1_1_0");
    MUST(table_truncate, fixture->table, NULL);
    MUST(table_insert, fixture->table, block, &batch);
    cr_assert_eq(table_totals(fixture->table).rows, INLINE_ROWS);
}

Test(table, too_many_parts_refuse_an_insert_whole) {
    AUTO(fixture) *fixture = fixture_create("(x UInt64) ENGINE = MergeTree PARTITION BY x % 2 "
                                            "ORDER BY x SETTINGS parts_to_throw_insert = 2");
    AUTO(block) *block = noise(fixture, 1, 100);
    fixture_insert(fixture, block);
    MUST_GIVE(ERR_TOO_MANY_PARTS, table_insert, fixture->table, block,
              &(struct insert_options){.max_partitions = 1});
    fixture_insert(fixture, block);
    MUST_GIVE(ERR_TOO_MANY_PARTS, table_insert, fixture->table, block, &(struct insert_options){0});
    assert_parts(fixture, "0_1_1_0 0_3_3_0 1_2_2_0 1_4_4_0");
}

enum { WRITERS = 4, INSERTS_EACH = 100 };

struct writer {
    struct fixture *fixture;
    pthread_t thread;
    _Atomic uint64_t *acknowledged;
};

static void keep_inserting(void *argument) {
    const struct writer *writer = argument;
    for (size_t i = 0; i < INSERTS_EACH; i++) {
        insert_noise(writer->fixture, i, 1);
        ++*writer->acknowledged;
    }
}

Test(table, queries_see_each_row_once_while_inserts_and_merges_race) {
    AUTO(fixture) *fixture = fixture_create(numbers);
    fixture->settings.old_parts_lifetime = fixture->settings.cleanup_delay_period = 0;
    table_change_settings(fixture->table, &fixture->settings);
    _Atomic uint64_t acknowledged = 0;
    struct writer writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++) {
        writers[i] = (struct writer){fixture, .acknowledged = &acknowledged};
        writers[i].thread = thread_start("writer", keep_inserting, &writers[i]);
    }
    for (uint64_t least = 0; least < WRITERS * INSERTS_EACH;) {
        least = acknowledged;
        AUTO(block) *block = NULL;
        MUST(fixture_scan, fixture, NULL, &block, NULL);
        if (block->rows < least || block->rows > acknowledged + WRITERS)
            cr_assert_fail("%zu rows after %lu inserts", block->rows, least);
    }
    for (size_t i = 0; i < WRITERS; i++) pthread_join(writers[i].thread, NULL);
    restart(fixture);
    cr_assert_eq(table_totals(fixture->table).rows, WRITERS * INSERTS_EACH);
    cr_assert_lt(table_totals(fixture->table).parts, WRITERS * INSERTS_EACH);
}
