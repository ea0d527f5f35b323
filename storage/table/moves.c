#include "storage/table/moves.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/pool.h"
#include "storage/merge/expiry.h"
#include "storage/part/relocate.h"
#include "storage/table/internal.h"

enum { RETRY_S = 60, CHECK_INTERVAL_MS = 100 };

const struct storage_policy *table_policy(struct table *table) {
    LOCK(&table->mutex);
    return table->moves.policy;
}

struct part_store *table_place(struct table *table, const struct part_list *sources,
                               uint64_t bytes) {
    return policy_choose(table->storage, table_policy(table), sources, bytes);
}

// The position of the volume that it is, or is in; or -1.
static ptrdiff_t volume_of_place(const struct storage_policy *policy, struct place place) {
    EACH (volume, &policy->volumes) {
        bool matches = place.is_volume && text_equal(volume->name, place.name);
        EACH (disk, &volume->disks) matches |= !place.is_volume && text_equal(*disk, place.name);
        if (matches) return volume - policy->volumes.items;
    }
    return -1;
}

int policy_check_place(const struct storage_policy *policy, struct place place, struct error *err) {
    if (volume_of_place(policy, place) >= 0) return 0;
    return FAIL_HINT(err, place.is_volume ? ERR_UNKNOWN_VOLUME : ERR_UNKNOWN_DISK,
                     "system.storage_policies lists them.", "Storage policy %s has no %s %s",
                     policy->name, place.is_volume ? "volume" : "disk", place.name);
}

static bool is_at(const struct storage_policy *policy, const struct part *part,
                  struct place place) {
    if (!place.is_volume) return text_equal(part_store_disk(part->store)->name, place.name);
    return policy_volume_of(policy, part->store) == volume_of_place(policy, place);
}

struct mover {
    struct table *table;
    const struct storage_policy *policy;
    struct write_watch watch; // of a statement; zeroed in the background
    int64_t now_s, next_s;    // the second is when to look again
};

static struct mover mover_of(struct table *table) {
    return (struct mover){table, table_policy(table), .now_s = wall_clock_s(), NO_DEADLINE};
}

static int check_mover(void *context, struct error *err) {
    const struct mover *mover = context;
    if (mover->watch.check) TRY(mover->watch.check(mover->watch.context, err));
    LOCK(&mover->table->mutex);
    if (mover->table->moves.stopped && !mover->watch.check)
        return FAIL_HINT(err, ERR_ABORTED, "SYSTEM START MOVES resumes them.", "Moves are stopped");
    return table_check_open(mover->table, err);
}

static int carry(struct mover *mover, struct part *part, struct place to, struct error *err) {
    struct storage *storage = mover->table->storage;
    struct volume volume = mover->policy->volumes.items[volume_of_place(mover->policy, to)];
    if (!to.is_volume) volume.disks = (__typeof__(volume.disks)){&to.name, 1};
    struct part_store *store = volume_choose(storage, &volume, part->size);
    TRY(check_mover(mover, err));
    if (store) return part_relocate(part, store, (struct write_watch){check_mover, mover}, err);
    return FAIL(err, ERR_NOT_ENOUGH_SPACE, "%s %s has no room for part %s",
                to.is_volume ? "Volume" : "Disk", to.name, part_label(part).text);
}

static bool takes_turn_soon(struct table *table) {
    LOCK(&table->mutex);
    if (table->moves.is_busy)
        condition_wait_until(&table->changed, &table->mutex, clock_ms() + CHECK_INTERVAL_MS);
    return !table->moves.is_busy && (table->moves.is_busy = true);
}

static void end_turn(struct table *table) {
    LOCK(&table->mutex);
    table->moves.is_busy = false;
    condition_broadcast(&table->changed);
}

// A table moves one of its parts at a time.
static int move_active(struct mover *mover, struct part *part, struct place to, struct error *err) {
    struct table *table = mover->table;
    while (!takes_turn_soon(table)) TRY(check_mover(mover, err));
    uint64_t started_ms = clock_ms();
    bool is_needed = !is_at(mover->policy, part, to);
    int code = is_needed ? carry(mover, part, to, err) : 0;
    end_turn(table);
    if (is_needed && code != ERR_ABORTED)
        table_report(table, &(struct part_event){PART_EVENT_MOVE, &part->name, part,
                                                 .duration_ms = clock_ms() - started_ms,
                                                 .error = code ? err : NULL});
    if (part_error_is_damage(code)) table_note_damage(table, part, err);
    return code;
}

static int move_chosen(struct mover *mover, const char *name, const char *partition,
                       struct place to, struct error *err) {
    AUTO(part_list) parts = {0};
    size_t chosen = 0, moved = 0;
    table_active_parts(mover->table, &parts);
    EACH (part, &parts) {
        if (name ? !text_equal(part_label(*part).text, name)
                 : partition && !text_equal((*part)->partition, partition))
            continue;
        chosen++;
        moved += !is_at(mover->policy, *part, to);
        TRY(move_active(mover, *part, to, err));
    }
    if (!chosen) return FAIL(err, ERR_NO_SUCH_DATA_PART, "The table has no such part to move");
    if (moved) return 0;
    return FAIL(err, ERR_UNKNOWN_DISK, "Nothing to move: it is already on %s", to.name);
}

int table_move(struct table *table, const char *part, const char *partition, struct place to,
               struct write_watch watch, struct error *err) {
    struct mover mover = mover_of(table);
    mover.watch = watch;
    TRY(policy_check_place(mover.policy, to, err));
    TRY(table_enter(table, err));
    int code = move_chosen(&mover, part, partition, to, err);
    table_leave(table);
    return code;
}

static bool has_move_rule(const struct schema *schema) {
    EACH (rule, &schema->ttl.rules)
        if (rule->destination) return true;
    return false;
}

// The place of the rule that came due last; it has no name if the part is there or beyond. A rule
// whose place this replica's policy lacks does nothing.
static int place_by_ttl(struct mover *mover, struct part *part, struct place *out,
                        struct error *err) {
    const struct schema *schema = mover->table->schema;
    if (!has_move_rule(schema)) return 0;
    AUTO_FREE struct deadlines *deadlines = mem_alloc(schema->ttl.rules.count * sizeof *deadlines);
    if (!expiry_recall(schema, part, deadlines)) {
        AUTO(part_reader) reader = {0};
        TRY(part_reader_open(&reader, part, schema, err));
        TRY(expiry_survey(&reader, deadlines, err));
    }
    int64_t last_s = INT64_MIN;
    EACH (rule, &schema->ttl.rules) {
        struct place place = {rule->destination, rule->action == TTL_TO_VOLUME};
        int64_t due_s = deadlines[rule - schema->ttl.rules.items].latest;
        if (!place.name || volume_of_place(mover->policy, place) < 0) continue;
        if (due_s > mover->now_s)
            mover->next_s = MIN(mover->next_s, due_s);
        else if (due_s >= last_s)
            last_s = due_s, *out = place;
    }
    if (out->name &&
        (is_at(mover->policy, part, *out) ||
         policy_volume_of(mover->policy, part->store) > volume_of_place(mover->policy, *out)))
        out->name = NULL;
    return 0;
}

void table_settle(struct table *table, struct part *part, const struct part_list *sources) {
    struct mover mover = mover_of(table);
    const struct volume *volumes = mover.policy->volumes.items;
    struct place place = {0};
    struct error left_to_the_background;
    if (!policy_has_choice(mover.policy) ||
        place_by_ttl(&mover, part, &place, &left_to_the_background))
        return;
    if (place.name && !volumes[volume_of_place(mover.policy, place)].moves_on_insert)
        place.name = NULL;
    ptrdiff_t furthest = policy_furthest_volume(mover.policy, sources);
    if (!place.name && furthest > policy_volume_of(mover.policy, part->store))
        place = (struct place){volumes[furthest].name, true};
    if (place.name) (void)!carry(&mover, part, place, &left_to_the_background);
}

static void note_failure(struct mover *mover, const struct error *err) {
    struct table_label label = table_label(mover->table);
    if (err->code == ERR_ABORTED || err->code == ERR_TABLE_IS_DROPPED) return;
    log_warning("Cannot move a part of table %s.%s: %s", label.database, label.table, err->message);
    mover->next_s = MIN(mover->next_s, mover->now_s + RETRY_S);
}

// The next volume with room, if too little of the part's disk is free; or the first, for a part
// that has come from a table of another policy.
static struct place place_by_space(const struct mover *mover, const struct part *part) {
    const struct storage_policy *policy = mover->policy;
    size_t next = policy_volume_of(policy, part->store) + 1;
    if ((next && part_is_inline(part)) || next == policy->volumes.count) return (struct place){0};
    struct disk_space space = disk_space_of(part_store_disk(part->store));
    if (next && (double)space.free_bytes >= policy->move_factor * (double)space.total_bytes)
        return (struct place){0};
    for (; next < policy->volumes.count; next++) {
        struct volume volume = policy->volumes.items[next];
        atomic_size_t turn = 0; // this only asks
        volume.turn = &turn;
        if (volume_choose(mover->table->storage, &volume, part->size))
            return (struct place){volume.name, true};
    }
    return (struct place){0};
}

static int larger_first(const void *a, const void *b) {
    return COMPARE((*(struct part *const *)b)->size, (*(struct part *const *)a)->size);
}

// What the TTL moves may make enough room, so that goes first.
static void move_what_is_due(struct mover *mover) {
    AUTO(part_list) parts = {0};
    table_active_parts(mover->table, &parts);
    if (parts.count) qsort(parts.items, parts.count, sizeof *parts.items, larger_first);
    for (int by_space = 0; by_space <= 1; by_space++) {
        EACH (part, &parts) {
            struct place place = by_space ? place_by_space(mover, *part) : (struct place){0};
            struct error err;
            if (check_mover(mover, &err)) return;
            if ((!by_space && place_by_ttl(mover, *part, &place, &err)) ||
                (place.name && move_active(mover, *part, place, &err)))
                note_failure(mover, &err);
        }
    }
}

static bool begin_look(struct table *table) {
    LOCK(&table->mutex);
    struct move_state *state = &table->moves;
    state->is_running = state->is_wanted && !state->stopped && !table->closed;
    state->is_wanted = false;
    table->users += state->is_running;
    return state->is_running;
}

static void plan_next_look(const struct mover *mover) {
    struct table *table = mover->table;
    if (mover->next_s == NO_DEADLINE) return;
    int64_t wait_ms =
        MIN(mover->next_s, mover->now_s + UINT32_MAX) * 1000 - (int64_t)(wall_clock_us() / 1000);
    LOCK(&table->mutex);
    table->moves.next_ms = clock_ms() + MAX(wait_ms, 0L) + 1;
    table_request_alarm(table, table->moves.next_ms);
}

static void work(void *argument) {
    AUTO(table) *table = argument;
    while (begin_look(table)) {
        struct mover mover = mover_of(table);
        move_what_is_due(&mover);
        plan_next_look(&mover);
        table_leave(table);
    }
}

void table_wake_moves(struct table *table) {
    struct move_state *state = &table->moves;
    state->next_ms = 0;
    if (storage_layout(table->storage)->disks.count == 1 || table->closed) return;
    state->is_wanted = true;
    if (!state->is_running) pool_submit(storage_move_pool(table->storage), work, table_ref(table));
    state->is_running = true;
}

void table_stop_moves(struct table *table, bool stop) {
    LOCK(&table->mutex);
    table->moves.stopped = stop;
    table_wake_moves(table);
}
