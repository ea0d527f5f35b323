// A damaged part is set aside, and the machine then finds it lacking. The parts that it was merged
// from may still be on the disk, outdated: they take its place, so that its rows stay readable and
// it can be merged again even if no other replica has it.
#include <stdlib.h>

#include "base/log.h"
#include "storage/part/clone.h"
#include "storage/replicator/internal.h"

struct damage {
    struct runner *runner;
    struct part_name name;
    VECTOR(struct salvaged_part) salvaged;
};

static void damage_cleanup(struct damage *damage) { VECTOR_FREE(&damage->salvaged); }

// A part is activated only once, so an outdated one returns as a copy, which also verifies it.
static int duplicate(struct part *part, struct part **out, struct error *err) {
    AUTO(part_bytes) bytes = {0};
    TRY(part_open(part, &bytes, err));
    return part_copy_in(part->store, &bytes, part->size, &part->digest, out, err);
}

static bool is_salvaged(const struct damage *damage, const struct part_name *name) {
    EACH (salvaged, &damage->salvaged) {
        if (part_name_overlaps(&salvaged->name, name)) return true;
    }
    return false;
}

static int widest_first(const void *a, const void *b) {
    return COMPARE((*(struct part *const *)b)->name.level, (*(struct part *const *)a)->name.level);
}

static void salvage(struct damage *damage, struct part_list *outdated) {
    if (outdated->count)
        qsort(outdated->items, outdated->count, sizeof(struct part *), widest_first);
    EACH (each, outdated) {
        const struct part_name *name = &(*each)->name;
        struct part *copy = NULL;
        struct error ignored; // narrower parts, or another replica, may have its rows
        if (part_name_covers(&damage->name, name) && !is_salvaged(damage, name) &&
            !duplicate(*each, &copy, &ignored))
            VECTOR_PUSH(&damage->salvaged, (struct salvaged_part){*name, host_hold(copy, NULL, 0)});
    }
}

static void tell_machine(void *argument) {
    const struct damage *damage = argument;
    struct damage_report report = {damage->name, damage->salvaged.items, damage->salvaged.count};
    if (damage->runner->replica)
        runner_step(damage->runner, (struct replica_event){REPLICA_PART_DAMAGED, .damage = report});
    else
        EACH (salvaged, &damage->salvaged) host_release(&salvaged->copy);
}

void runner_replace_damaged(struct runner *runner, struct part *part) {
    TRACK(tracker_root());
    AUTO(part) *active = table_covering_part(runner->table, &part->name);
    AUTO(part_list) outdated = {0};
    AUTO(damage) damage = {.runner = runner, .name = part->name};
    struct error err;
    if (active != part) return;
    table_outdated_parts(runner->table, &outdated);
    if (table_detach(runner->table, part, "broken", &err)) {
        log_error("Cannot set aside the damaged part %s: %s", part_label(part).text, err.message);
        return;
    }
    salvage(&damage, &outdated);
    loop_call(runner->replicator->loop, tell_machine, &damage);
}
