#include <criterion/criterion.h>

#include "tests/simulation/seeds.h"
#include "tests/simulation/storm.h"

static void run_storm(uint64_t seed, struct rare_path paths[MAX_RARE_PATHS]) {
    static const size_t sizes[] = {2, 3, 2, 3, 4, 2, 3, 5, 2, 3, 6, 2, 3, 4, 7};
    AUTO(sim) *sim = sim_create(seed, sizes[seed % COUNT_OF(sizes)]);
    storm_run(sim);
    const struct rare_path reached[MAX_RARE_PATHS] = {
        {"a duplicate insert", sim->verdicts[ENTRY_GET_PART][VERDICT_DUPLICATE]},
        {"an insert that was overtaken", sim->verdicts[ENTRY_GET_PART][VERDICT_STALE]},
        {"an insert of unknown status", sim->unknown_inserts},
        {"a late or repeated batch", sim->repeated_batches},
        {"a JOIN that was overtaken", sim->verdicts[ENTRY_JOIN][VERDICT_STALE]},
        {"a replica that left", sim->verdicts[ENTRY_LEAVE][VERDICT_APPLIED]},
        {"a plan that was overtaken", sim->verdicts[ENTRY_MERGE_PARTS][VERDICT_STALE]},
        {"a second PART_READY", sim->verdicts[ENTRY_PART_READY][VERDICT_STALE]},
        {"a failed merge", sim->verdicts[ENTRY_FAILED][VERDICT_APPLIED]},
        {"a reassigned merge", sim->verdicts[ENTRY_REASSIGN][VERDICT_APPLIED]},
        {"a cancelled merge", sim->verdicts[ENTRY_CANCEL][VERDICT_APPLIED]},
        {"an answer to an inquiry", sim->verdicts[ENTRY_HAVE][VERDICT_APPLIED]},
        {"a lost part", sim->truth.lost_parts},
        {"a start from a snapshot", sim->snapshot_reads},
        {"an adoption after a restore", sim->verdicts[ENTRY_ADOPT][VERDICT_APPLIED]},
        {"an ALTER that was overtaken", sim->verdicts[ENTRY_ALTER_METADATA][VERDICT_STALE]},
        {"a killed mutation", sim->verdicts[ENTRY_KILL_MUTATION][VERDICT_APPLIED]},
        {"a mutation redone by a late replica", sim->remade},
        {"a part that was emptied", sim->emptied},
        {"a merge for the TTL", sim->expiries},
        {"a dropped part", sim->verdicts[ENTRY_DROP_PART][VERDICT_APPLIED]},
        {"a detached part", sim->detached},
        {"a replacement that waited for its parts", sim->withheld},
        {"a move to another table", sim->verdicts[ENTRY_MOVE_RANGE][VERDICT_APPLIED]},
    };
    memcpy(paths, reached, sizeof reached);
}

Test(simulation, no_fault_loses_doubles_or_strands_a_row) { run_seeds(run_storm); }

Test(replica, a_seed_replays_exactly) {
    AUTO(sim) *first = sim_create(7, 3);
    AUTO(sim) *second = sim_create(7, 3);
    storm_run(first);
    storm_run(second);
    cr_assert_eq(first->events_made, second->events_made);
    cr_assert_eq(first->truth.last.hash, second->truth.last.hash);
}
