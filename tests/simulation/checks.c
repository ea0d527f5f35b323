// The promises, as checks.
#include "storage/replication/snapshot.h"
#include "tests/simulation/sim.h"

static void note_drops(struct sim *sim, const struct entry *entry) {
    sim->drops++;
    EACH (row, &sim->rows) {
        struct part_name name = part_name_of_block(row->partition, row->block);
        if (!row->logged ||
            !partition_has_dropped(state_find_partition(&sim->truth, row->partition), &name))
            continue;
        row->logged = false;
        row->copies = 0;
        // A mutation may have emptied its part in another partition since the last drop.
        bool replaces =
            entry->kind == ENTRY_REPLACE_RANGE && text_equal(entry->partition, row->partition);
        row->replaced_by = replaces ? sim->truth.entries : 0;
    }
}

// Of a duplicate, only the parts that were stored anew are in the state under their ids.
static void note_parts(struct sim *sim, const struct entry *entry) {
    EACH (part, &entry->parts) {
        const struct state_part *stored =
            partition_part(state_find_partition(&sim->truth, part->name.partition), &part->name);
        if (!stored || !uuid_equal(stored->id, part->id)) continue;
        struct row *row = &sim->rows.items[part->id.low];
        SIM_CHECK(sim,
                  !row->logged || row->in_doubt || sim->truth.lost_parts ||
                      changes_fate(sim, part->id.low).may_be_deleted,
                  "an insert is logged twice");
        row->logged = true;
        row->block = part->name.min_block;
        row->first_mutation = sim->last_mutation + 1;
        row->replacement = entry->kind == ENTRY_REPLACE_RANGE ? sim->truth.entries : 0;
        row->replaced_by = 0;
    }
}

static void note_mutation(struct sim *sim, const struct entry *entry) {
    EACH (mutation, &sim->mutations) {
        if (entry->kind == ENTRY_KILL_MUTATION)
            mutation->is_killed |= mutation->number == entry->cites;
        else if (mutation == changes_mutation(sim, entry->commands))
            mutation->number = sim->last_mutation = sim->truth.mutations_made;
    }
}

static void on_verdict(void *context, const struct batch *batch, const struct entry *entry,
                       struct verdict verdict) {
    struct sim *sim = context;
    enum entry_kind kind = entry->kind;
    sim->verdicts[kind][verdict.kind]++;
    // A token would hide it, but an insert need not have one.
    uint64_t identity[] = {batch->incarnation, entry->request, kind};
    SIM_CHECK(
        sim, !entry->request || !map_put(&sim->inserts_seen, SLICE(identity, sizeof identity), sim),
        "an entry is applied twice");
    if (verdict.kind == VERDICT_APPLIED) {
        if (kind == ENTRY_DROP_RANGE || kind == ENTRY_DROP_PART || kind == ENTRY_REPLACE_RANGE)
            note_drops(sim, entry);
        if (kind == ENTRY_KILL_MUTATION || (entry->commands && kind != ENTRY_ADOPT))
            note_mutation(sim, entry);
        sim->emptied += kind == ENTRY_PART_READY && !entry->parts.items[0].facts.rows;
    }
    if (verdict.kind != VERDICT_STALE && entry_brings_parts(kind)) note_parts(sim, entry);
}

void checks_on_append(struct fake_keeper *keeper, struct slice data) {
    struct sim *sim = CONTAINER_OF(keeper, struct sim, keeper);
    AUTO(batch) batch = {0};
    struct error err;
    SIM_CHECK(sim, !batch_decode(data, &batch, &err), "%s", err.message);
    uint64_t entries = sim->truth.entries;
    state_apply(&sim->truth, &batch, hash_bytes(data.data, data.size), on_verdict, sim);
    sim->repeated_batches += entries == sim->truth.entries;
    SIM_CHECK(sim, !sim->truth.lost_parts || sim->disks_lost, "a part is lost, but no disk is");
}

// Adds 1 for each row that the image holds, and returns false if its active parts hold one twice.
static bool tally_rows(const struct sim *sim, const struct disk_image *image, bool staged_too,
                       uint8_t *tally) {
    AUTO_FREE bool *seen = mem_alloc(sim->rows.count + 1);
    bool is_unique = true;
    EACH (part, &image->parts) {
        if (!part->active && !staged_too) continue;
        for (size_t i = 0; i < part->content->facts.rows; i++) {
            uint32_t row = part->content->rows[i];
            is_unique = is_unique && !seen[row];
            tally[row] += !seen[row];
            seen[row] = true;
        }
    }
    return is_unique;
}

void check_no_row_twice(const struct node *node) {
    const struct sim *sim = node->sim;
    AUTO_FREE uint8_t *tally = mem_alloc(sim->rows.count + 1);
    // After a loss or a drop, a retry stores anew the rows that a lagging replica still shows, or
    // those of the block's other partitions.
    SIM_CHECK(
        sim, tally_rows(sim, &node->disk.live, false, tally) || sim->drops || sim->truth.lost_parts,
        "%s shows a row twice", node->name);
}

// A loss ends the wait, and so does a later drop.
void check_replacements(const struct node *node) {
    const struct sim *sim = node->sim;
    if (!sim->verdicts[ENTRY_REPLACE_RANGE][VERDICT_APPLIED] || sim->disks_lost) return;
    AUTO_FREE uint8_t *tally = mem_alloc(sim->rows.count + 1);
    tally_rows(sim, &node->disk.live, false, tally);
    for (size_t new = 0; new < sim->rows.count; new ++)
        for (size_t old = 0; tally[new] && sim->rows.items[new].replacement && old < new; old++)
            SIM_CHECK(sim,
                      !tally[old] ||
                          sim->rows.items[old].replaced_by != sim->rows.items[new].replacement,
                      "%s shows row %zu beside row %zu, which replaces it", node->name, old, new);
}

void check_durability(const struct sim *sim) {
    AUTO_FREE uint8_t *disks = mem_alloc(sim->rows.count + 1);
    for (size_t i = 0; i < sim->node_count; i++)
        tally_rows(sim, &sim->nodes[i].disk.durable, true, disks);
    for (size_t row = 0; row < sim->rows.count; row++)
        SIM_CHECK(sim,
                  disks[row] + sim->disks_lost >= sim->rows.items[row].copies ||
                      changes_fate(sim, row).may_be_deleted,
                  "row %zu was promised %d disks, and is on %d", row,
                  (int)sim->rows.items[row].copies, disks[row]);
}

void check_answer(struct sim *sim, const struct call *call) {
    const struct replica_request *request = &call->request;
    sim->unknown_inserts += request->error.code == ERR_UNKNOWN_STATUS_OF_INSERT;
    if (request->error.code || call->drops_before != sim->drops) return;
    bool is_insert = request->kind == REQUEST_INSERT;
    EACH (row, &call->rows) {
        struct row *known = &sim->rows.items[*row];
        if (is_insert) known->copies = MAX(known->copies, MAX(request->quorum, (uint64_t)1));
        bool may_be_lost = call->node->was_damaged || (!is_insert && sim->truth.lost_parts) ||
                           changes_fate(sim, *row).may_be_deleted;
        SIM_CHECK(sim, known->logged || changes_fate(sim, *row).may_be_deleted,
                  "row %u is acknowledged, but not in the log", *row);
        SIM_CHECK(sim, image_count_row(&call->node->disk.live, *row, false) || may_be_lost,
                  "%s has answered, but does not show row %u", call->node->name, *row);
    }
    if (is_insert) check_durability(sim);
}

static bool has_true_state(const struct sim *sim, const struct node *node) {
    AUTO(buffer) truth = {0};
    AUTO(buffer) its = {0};
    snapshot_encode(&sim->truth, &truth);
    snapshot_encode(replica_state(node->replica), &its);
    return slice_equal(buffer_slice(&truth), buffer_slice(&its));
}

static const char *compare_parts(struct sim *sim, const struct node *node) {
    size_t count = 0;
    EACH (partition, &sim->truth.partitions) {
        EACH (part, &(*partition)->parts) {
            const struct stored_part *held = disk_covering(&node->disk, &part->name);
            if (!held || !hash128_equal(held->content->facts.digest, part->facts.digest))
                return arena_printf(&sim->arena, "lacks %s", part_name_format(&part->name).text);
            count++;
        }
        if ((*partition)->parts.count > SELECTOR_SMALL_PARTS_AT_REST) return "has too many parts";
    }
    return count == node->disk.live.parts.count ? NULL : "keeps a part that the table has not";
}

static const char *compare_rows(struct sim *sim, const struct node *node) {
    AUTO_FREE uint8_t *tally = mem_alloc(sim->rows.count + 1);
    if (!tally_rows(sim, &node->disk.live, false, tally) && !sim->truth.lost_parts)
        return "shows a row twice";
    for (size_t i = 0; i < sim->rows.count; i++) {
        const struct row *row = &sim->rows.items[i];
        bool may_be_lost = (sim->truth.lost_parts && row->copies <= sim->disks_lost) ||
                           (row->in_doubt && row->is_attached);
        struct fate fate = changes_fate(sim, i);
        if (tally[i] ? !row->logged || fate.is_deleted
                     : row->logged && !may_be_lost && !fate.may_be_deleted)
            return arena_printf(&sim->arena, "is wrong about row %zu", i);
    }
    return NULL;
}

static const char *compare_updates(struct sim *sim, const struct node *node) {
    EACH (part, &node->disk.live.parts) {
        for (size_t i = 0; i < part->content->facts.rows; i++) {
            uint32_t row = part->content->rows[i], updates = part->content->updates[i];
            struct fate fate = changes_fate(sim, row);
            if (updates < fate.least_updates || updates > fate.most_updates)
                return arena_printf(&sim->arena, "has updated row %u %u times", row, updates);
        }
    }
    return NULL;
}

static const char *diagnose(struct sim *sim, struct node *node) {
    struct replica_report report = node_report(node);
    if (!report.is_online) return report.trouble;
    if (report.queue.count)
        return arena_printf(&sim->arena, "still queues %s: %s. %s",
                            part_name_format(&report.queue.items[0].name).text,
                            report.queue.items[0].reason, report.queue.items[0].error);
    if (!has_true_state(sim, node)) return "has another state than the log";
    const char *difference = compare_parts(sim, node);
    if (node->disk.live.schema_version != sim->truth.schema_version) return "has another schema";
    if (!difference) difference = compare_rows(sim, node);
    return difference ? difference : compare_updates(sim, node);
}

const char *find_divergence(struct sim *sim) {
    const char *all = NULL;
    for (size_t i = 0; i < sim->node_count; i++) {
        const char *problem = sim->nodes[i].replica ? diagnose(sim, &sim->nodes[i]) : NULL;
        if (problem)
            all = arena_printf(&sim->arena, "%s\n  %s: %s", all ? all : "", sim->nodes[i].name,
                               problem);
    }
    return all;
}
