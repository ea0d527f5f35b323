// The leader plans merges, names who runs them, and keeps both true as replicas come and go.
#include "storage/replication/machine.h"
#include "storage/replication/restore.h"

enum {
    PLAN_LINGER_MS = 10,     // a plan waits this long for an insert to ride with
    CRUMB_BYTES = 32 << 10,  // a merge of inserts this small costs mostly its bookkeeping
    CRUMB_PAUSE_MS = 100,    // so under a stream of them it is planned only this often
    MAX_STALLED_MERGES = 16, // are planned while no replica may merge
    MAX_SOURCES_PER_PLAN = 1000,
};

bool leader_can_reach(const struct replica *replica, const struct state_part *part) {
    if (part->inquiry.entry || restore_freezes(&replica->state, &part->name)) return false;
    return (part->holders & machine_others(replica)) ||
           shelf_holds(shelf_find(replica, part->name.partition), &part->name);
}

static size_t least_busy(const struct replica *replica, uint64_t candidates) {
    uint64_t work[MAX_REPLICAS + 1] = {0};
    EACH (partition, &replica->state.partitions) {
        EACH (merge, &(*partition)->merges)
            work[merge->merger] += partition_bytes_within(*partition, &merge->name);
    }
    size_t best = NO_SLOT;
    for (size_t i = 1; i <= MAX_REPLICAS; i++) { // on a tie, they take turns
        size_t slot = (replica->last_merger + i) % MAX_REPLICAS;
        if ((candidates & slot_bit(slot)) && (best == NO_SLOT || work[slot] < work[best]))
            best = slot;
    }
    return best;
}

// A replica without a threshold merges anyway, so naming it costs nothing.
static size_t choose_merger(struct replica *replica, uint64_t candidates) {
    uint64_t eager = 0;
    EACH_SLOT (slot, candidates) {
        if (!peers_policy(replica, slot)->threshold_s) eager |= slot_bit(slot);
    }
    if (eager) return eager & slot_bit(replica->slot) ? replica->slot : first_slot(eager);
    if (!candidates) return NO_SLOT;
    return replica->last_merger = least_busy(replica, candidates);
}

static char *merger_name(struct replica *replica, uint64_t candidates) {
    size_t slot = choose_merger(replica, candidates);
    return slot == NO_SLOT ? NULL : mem_strdup(replica->state.members[slot].name);
}

static bool can_reach_sources(const struct replica *replica,
                              const struct state_partition *partition,
                              const struct planned_merge *merge) {
    EACH (source, &merge->sources) {
        if (!leader_can_reach(replica, partition_part(partition, source))) return false;
    }
    return true;
}

static void review(struct replica *replica, const struct state_partition *partition,
                   const struct planned_merge *merge) {
    if (writer_has(replica, ENTRY_CANCEL, &merge->name) ||
        writer_has(replica, ENTRY_REASSIGN, &merge->name))
        return;
    struct entry entry = {ENTRY_CANCEL, .name = merge->name, .cites = merge->from.entry};
    uint64_t able = peers_mergers(replica);
    if (able & ~merge->failed) able &= ~merge->failed;
    // A mutation that fails everywhere frees its part for merges, and is planned again later.
    bool is_hopeless = merge->terms.reason == NOT_A_MERGE && able && !(able & ~merge->failed);
    if (is_hopeless || !can_reach_sources(replica, partition, merge)) {
        writer_add(replica, entry, 0);
    } else if (able && !(able & slot_bit(merge->merger))) {
        entry.kind = ENTRY_REASSIGN;
        entry.replica = merger_name(replica, able);
        writer_add(replica, entry, 0);
    }
}

// The parts that are free to be merged, and where each is in its partition.
struct candidates {
    VECTOR(struct merge_candidate) sizes;
    VECTOR(size_t) indexes;
};

static void candidates_cleanup(struct candidates *candidates) {
    VECTOR_FREE(&candidates->sizes);
    VECTOR_FREE(&candidates->indexes);
}

bool leader_is_free(const struct replica *replica, const struct state_partition *partition,
                    const struct state_part *part) {
    return !partition_merge_over(partition, &part->name) && leader_can_reach(replica, part);
}

static void gather(const struct replica *replica, const struct state_partition *partition,
                   size_t first, size_t end, struct candidates *out) {
    uint64_t now_s = replica->time.wall_s;
    bool follows = false;
    for (size_t i = first; i < end; i++) {
        const struct state_part *part = &partition->parts.items[i];
        bool is_free = leader_is_free(replica, partition, part);
        if (is_free) {
            follows = follows && partition_may_join(partition, &part[-1].name, &part->name);
            VECTOR_PUSH(&out->sizes,
                        {part->facts.bytes, follows, now_s - MIN(now_s, part->from.time_s), i == 0,
                         i + 1 == partition->parts.count});
            VECTOR_PUSH(&out->indexes, i);
        }
        follows = is_free;
    }
}

static struct merge_limits limits_of(const struct replica *replica) {
    struct merge_limits limits = replica->settings.merge_limits;
    if (!limits.max_parts || limits.max_parts > MAX_SOURCES_PER_PLAN)
        limits.max_parts = MAX_SOURCES_PER_PLAN;
    return limits;
}

void leader_propose(struct replica *replica, struct entry entry, uint64_t linger_ms) {
    entry.replica = merger_name(replica, peers_mergers(replica));
    writer_add(replica, entry, linger_ms);
}

void leader_wake_in(struct replica *replica, uint64_t seconds) {
    replica->plan_wake_ms = MIN(replica->plan_wake_ms,
                                replica->time.now_ms + MIN(seconds, (uint64_t)UINT32_MAX) * 1000);
}

static struct entry merge_of(const struct state_partition *partition, size_t first, size_t count) {
    struct entry entry = {.kind = ENTRY_MERGE_PARTS};
    for (size_t i = first; i < first + count; i++) {
        const struct part_name *source = &partition->parts.items[i].name;
        part_name_add_source(&entry.name, source);
        VECTOR_PUSH(&entry.parts, (struct named_part){.name = *source});
    }
    return entry;
}

// Plans the next round of an OPTIMIZE. Returns how many parts it keeps from background merges.
static size_t plan_optimize(struct replica *replica, const struct state_partition *partition) {
    size_t count = partition_parts_to_optimize(partition);
    bool is_merging = false;
    for (size_t i = 0; i < count; i++) {
        const struct state_part *part = &partition->parts.items[i];
        if (!leader_can_reach(replica, part) ||
            !partition_may_join(partition, &partition->parts.items[0].name, &part->name))
            return 0;
        is_merging = is_merging || partition_merge_over(partition, &part->name);
    }
    if (!count || is_merging || !peers_mergers(replica)) return count;
    size_t width = MAX(limits_of(replica).max_parts, (size_t)2);
    for (size_t first = 0; first == 0 || first + 1 < count; first += width) {
        struct entry entry = merge_of(partition, first, MIN(width, count - first));
        if (count <= width) {
            entry.cites = partition->optimize_entry;
            entry.cleanup = entry.cites && partition->optimize_cleanup;
            entry.text = entry.cites ? mem_strdup(partition->optimize_deduplicate) : NULL;
        }
        leader_propose(replica, entry, 0);
    }
    return count;
}

static uint64_t planning_room(const struct replica *replica) {
    uint64_t limit = replica->settings.max_planned_merges;
    if (!peers_mergers(replica)) {
        // Fetch-only replicas show what is waiting. Stopped merges are meant to leave no trace.
        bool is_stopped = false;
        EACH_SLOT (slot, replica->active) is_stopped |= peers_policy(replica, slot)->merges_stopped;
        limit = is_stopped ? 0 : MIN(limit, (uint64_t)MAX_STALLED_MERGES);
    }
    uint64_t planned = replica->state.merge_count + writer_count(replica, ENTRY_MERGE_PARTS) +
                       writer_count(replica, ENTRY_MUTATE_PART);
    return limit > planned ? limit - planned : 0;
}

static bool is_crumb(const struct state_part *part) {
    return !part->name.level && part->facts.bytes <= CRUMB_BYTES;
}

// Where the parts end that may be merged now. The newest crumbs wait, until they fill a merge.
static size_t end_of_ripe(struct replica *replica, const struct shelf *shelf,
                          const struct state_partition *partition, size_t first) {
    size_t count = partition->parts.count, end = count;
    if (shelf->crumbs_wait_until_ms <= replica->time.now_ms) return count;
    for (; end > first && is_crumb(&partition->parts.items[end - 1]); end--)
        if (partition_merge_over(partition, &partition->parts.items[end - 1].name)) break;
    if (count - end >= limits_of(replica).max_parts) return count;
    if (end < count)
        replica->plan_wake_ms = MIN(replica->plan_wake_ms, shelf->crumbs_wait_until_ms);
    return end;
}

// Plans one merge; applying it brings the partition up again.
static bool plan_background(struct replica *replica, struct shelf *shelf,
                            const struct state_partition *partition, size_t first) {
    if (partition->parts.count - first < 2) return false;
    AUTO(candidates) parts = {0};
    gather(replica, partition, first, end_of_ripe(replica, shelf, partition, first), &parts);
    struct merge_limits limits = limits_of(replica);
    struct merge_range range = merge_select(parts.sizes.items, parts.sizes.count, limits);
    uint64_t wait_s = UINT32_MAX;
    if (!range.count)
        range = merge_select_old(parts.sizes.items, parts.sizes.count, limits, &wait_s);
    if (wait_s < UINT32_MAX) leader_wake_in(replica, wait_s);
    if (!range.count || !parts.indexes.items) return false;
    size_t start = parts.indexes.items[range.first];
    if (is_crumb(&partition->parts.items[start + range.count - 1]))
        shelf->crumbs_wait_until_ms = replica->time.now_ms + CRUMB_PAUSE_MS;
    leader_propose(replica, merge_of(partition, start, range.count), PLAN_LINGER_MS);
    return true;
}

static void lead_partition(struct replica *replica, struct shelf *shelf) {
    const struct state_partition *partition = state_find_partition(&replica->state, shelf->id);
    if (!partition) return;
    EACH (merge, &partition->merges) review(replica, partition, merge);
    struct part_name whole = part_name_of_partition(partition->id);
    if (writer_has(replica, ENTRY_MERGE_PARTS, &whole) ||
        writer_has(replica, ENTRY_MUTATE_PART, &whole))
        return;
    uint64_t room = planning_room(replica);
    shelf->needs_plan = !room;
    if (room && plan_mutations(replica, partition, room)) return;
    size_t first = plan_optimize(replica, partition);
    if (room && !plan_background(replica, shelf, partition, first))
        plan_expiry(replica, partition, first);
}

const struct state_partition *leader_pick_partition(const struct replica *replica, const char *id) {
    const struct state_partition *best = NULL;
    EACH (each, &replica->state.partitions) {
        const struct state_partition *partition = *each;
        if ((*id && !text_equal(id, partition->id)) || partition->parts.count < 2) continue;
        uint64_t bytes = 0;
        EACH (part, &partition->parts) bytes += part->facts.bytes;
        if (!*id && bytes > replica->settings.merge_limits.max_bytes) continue;
        if (!best || partition->parts.count > best->parts.count) best = partition;
    }
    return best;
}

void leader_settle(struct replica *replica) {
    if (peers_leader(replica) != replica->slot) return;
    bool is_due = replica->plan_wake_ms <= replica->time.now_ms;
    if (is_due) replica->plan_wake_ms = NEVER;
    if (is_due || replica->needs_plan) {
        replica->needs_plan = false;
        EACH (shelf, &replica->shelves) {
            if (is_due || (*shelf)->needs_plan) lead_partition(replica, *shelf);
        }
    }
    replica->wake_ms = MIN(replica->wake_ms, replica->plan_wake_ms);
}
