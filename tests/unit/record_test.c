#include <criterion/criterion.h>

#include "base/random.h"
#include "storage/replication/apply.h"
#include "storage/replication/snapshot.h"

#define HEAD "1\nBATCH replica=r1 incarnation=000000000000000a"
#define DIGEST "digest=00000000000000010000000000000002"

static const char *const LOG[] = {
    HEAD "\nJOIN disk=0000000000000001\n",
    HEAD " sequence=1\nGET_PART token=00000000000000000000000000000007\n"
         "NEW partition=all " DIGEST " rows=1 bytes=9\nGET_PART\nNEW partition=all " DIGEST "\n",
    HEAD " sequence=2\nMERGE_PARTS name=all_0_1_1 replica=r1\nPART name=all_0_0_0\n"
         "PART name=all_1_1_0\nFAILED name=all_0_1_1 cites=4 text=disk%20100%25%0Afull\n",
};

static void count_verdict(void *counts, UNUSED const struct batch *batch,
                          UNUSED const struct entry *entry, struct verdict verdict) {
    ((size_t *)counts)[verdict.kind]++;
}

static int apply_text(struct table_state *state, struct slice text, size_t *counts) {
    AUTO(batch) batch = {0};
    struct error err;
    TRY(batch_decode(text, &batch, &err));
    state_apply(state, &batch, 1, count_verdict, counts);
    return 0;
}

static struct table_state state_after_log(size_t *counts) {
    struct table_state state = {
        .generation = 1, .schema = mem_strdup("a b\n"), .deduplication_window = 5};
    for (size_t i = 0; i < COUNT_OF(LOG); i++)
        cr_assert_eq(apply_text(&state, slice_of(LOG[i]), counts), 0);
    return state;
}

Test(record, a_batch_is_written_as_it_was_read) {
    for (size_t i = 0; i < COUNT_OF(LOG); i++) {
        AUTO(batch) batch = {0};
        AUTO(buffer) bytes = {0};
        struct error err;
        cr_assert_eq(batch_decode(slice_of(LOG[i]), &batch, &err), 0, "%s", err.message);
        batch_encode(&batch, &bytes);
        cr_assert_str_eq(buffer_text(&bytes), LOG[i]);
    }
}

Test(record, a_newer_version_kind_or_field_is_refused) {
    const char *const texts[] = {"2\nBATCH replica=r1 incarnation=1\n",
                                 HEAD "\nMUTATE\n",
                                 HEAD "\nGET_PART\nNEW partition=a_b\n",
                                 HEAD "\nJOIN colour=red\n",
                                 HEAD "\nFAILED text=%2\n",
                                 "1\nBATCH replica= incarnation=1\n",
                                 ""};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        AUTO(batch) batch = {0};
        struct error err;
        cr_assert_eq(batch_decode(slice_of(texts[i]), &batch, &err), ERR_UNKNOWN_FORMAT_VERSION);
    }
}

Test(record, a_repeated_batch_changes_nothing_but_the_position) {
    size_t counts[3] = {0};
    AUTO(table_state) state = state_after_log(counts);
    cr_assert_eq(counts[VERDICT_APPLIED], 5);
    cr_assert_eq(apply_text(&state, slice_of(LOG[1]), counts), 0);
    cr_assert_eq(state.entries, 5);
    cr_assert_eq(state.next.index, 4);
    cr_assert_eq(state.partitions.items[0]->next_block, 2);
}

Test(record, a_snapshot_gives_back_the_state) {
    size_t counts[3] = {0};
    AUTO(table_state) state = state_after_log(counts);
    AUTO(table_state) copy = {0};
    AUTO(buffer) first = {0};
    AUTO(buffer) second = {0};
    struct error err;
    snapshot_encode(&state, &first);
    cr_assert_eq(snapshot_decode(buffer_slice(&first), &copy, &err), 0, "%s", err.message);
    snapshot_encode(&copy, &second);
    cr_assert_str_eq(buffer_text(&first), buffer_text(&second));
    cr_assert_str_eq(copy.partitions.items[0]->merges.items[0].error, "disk 100%\nfull");
    cr_assert_not_null(dedup_find(&copy.tokens, (struct hash128){.low = 7}));
}

static void damage(struct buffer *text, struct random *random) {
    for (uint64_t left = 1 + random_below(random, 3); left; left--)
        text->data[random_below(random, text->size)] = "0123 \n_=%"[random_below(random, 9)];
}

// Whatever is accepted must leave a state that is itself accepted.
Test(record, damaged_snapshots_and_entries_are_refused_or_harmless) {
    struct random random = {1};
    for (int round = 0; round < 5000; round++) {
        size_t counts[3] = {0};
        AUTO(table_state) state = state_after_log(counts);
        AUTO(table_state) copy = {0};
        AUTO(table_state) again = {0};
        AUTO(buffer) text = {0};
        struct error err;
        snapshot_encode(&state, &text);
        if (round % 2) damage(&text, &random);
        if (snapshot_decode(buffer_slice(&text), &copy, &err)) continue;
        text.size = 0;
        buffer_puts(&text,
                    HEAD " sequence=3\nPART_READY name=all_0_1_1 cites=4\nPART name=all_0_1_1\n"
                         "PART_MISSING name=all_0_1_1 cites=6\n"
                         "HAVE name=all_0_1_1 cites=7\nPART name=all_1_1_0\n");
        if (round % 2 == 0) damage(&text, &random);
        if (apply_text(&copy, buffer_slice(&text), counts)) continue;
        text.size = 0;
        snapshot_encode(&copy, &text);
        cr_assert_eq(snapshot_decode(buffer_slice(&text), &again, &err), 0, "%s", err.message);
    }
}
