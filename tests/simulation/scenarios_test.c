// One promise or policy each, on a calm network.
#include <criterion/criterion.h>

#include "tests/simulation/sim.h"

static void start_all(struct sim *sim) {
    for (size_t i = 0; i < sim->node_count; i++) {
        node_start(&sim->nodes[i]);
        sim_run(sim, 100);
    }
}

static int insert_row(struct node *node, uint32_t row, uint64_t quorum) {
    return call_wait(node->sim, call_insert(node, row, 1, quorum, NULL, NULL));
}

static void insert_rows(struct node *node, size_t count) {
    while (count--) cr_assert_eq(insert_row(node, call_new_rows(node->sim, 1), 0), 0);
}

static int run(struct node *node, struct replica_request request) {
    return call_wait(node->sim, call_send(node, request, NULL, NULL));
}

static void assert_converges(struct sim *sim) {
    sim_run(sim, 2 * SIM_SESSION_TIMEOUT_MS);
    const char *divergence = find_divergence(sim);
    cr_assert_null(divergence, "%s", divergence);
}

static void assert_waits_for(struct node *node, const char *words) {
    struct replica_report report = node_report(node);
    cr_assert_gt(report.queue.count, 0);
    EACH (item, &report.queue) cr_assert(strstr(item->reason, words), "%s", item->reason);
}

// Leaves one row that only the first node has, and that node down.
static uint32_t strand_a_row(struct sim *sim) {
    start_all(sim);
    node_stop(&sim->nodes[1]);
    uint32_t row = call_new_rows(sim, 1);
    cr_assert_eq(insert_row(&sim->nodes[0], row, 0), 0);
    node_stop(&sim->nodes[0]);
    node_start(&sim->nodes[1]);
    return row;
}

Test(replica, an_insert_costs_one_write_with_its_merges_included) {
    AUTO(sim) *sim = sim_create(1, 3);
    start_all(sim);
    uint64_t before = sim->keeper.writes;
    insert_rows(&sim->nodes[0], 500);
    assert_converges(sim);
    cr_assert_leq(sim->keeper.writes - before, 530);
}

Test(replica, a_busy_table_costs_almost_no_reads) {
    AUTO(sim) *sim = sim_create(1, 3);
    start_all(sim);
    struct fake_keeper before = sim->keeper;
    for (int i = 0; i < 500; i++, sim_run(sim, 5)) insert_rows(&sim->nodes[0], 1);
    assert_converges(sim);
    uint64_t reads = sim->keeper.requests - before.requests - (sim->keeper.writes - before.writes);
    cr_assert_lt(reads, 50, "%d reads", (int)reads);
}

Test(replica, a_stream_of_tiny_inserts_is_merged_many_at_a_time) {
    AUTO(sim) *sim = sim_create(1, 2);
    start_all(sim);
    insert_rows(&sim->nodes[0], 1000);
    assert_converges(sim);
    cr_assert_lt(sim->verdicts[ENTRY_MERGE_PARTS][VERDICT_APPLIED], 80);
}

Test(replica, a_lost_notice_hides_no_entry) {
    AUTO(sim) *sim = sim_create(1, 2);
    start_all(sim);
    insert_rows(&sim->nodes[0], 3);
    sim->nodes[1].deaf = true;
    insert_rows(&sim->nodes[0], 1);
    sim_run(sim, 100);
    cr_assert_eq(replica_state(sim->nodes[1].replica)->entries, sim->truth.entries);
}

Test(replica, a_notice_from_another_history_is_not_applied) {
    AUTO(sim) *sim = sim_create(1, 2);
    start_all(sim);
    struct node *node = &sim->nodes[1];
    const struct table_state *state = replica_state(node->replica);
    AUTO(buffer) bytes = {0};
    batch_encode(&(struct batch){.replica = "r0", .incarnation = 2}, &bytes);
    struct keeper_op get = {KEEPER_GET, .path = "/t/replicas/r1/is_active"};
    AUTO(keeper_reply) *presence = fake_keeper_run(&sim->keeper, node->session, &get, 1);
    int64_t since_ms = presence->stat.mtime_ms;
    struct log_notice right = {state->next, state->last.hash, since_ms, buffer_slice(&bytes)};
    struct log_notice notices[] = {right, right, right};
    notices[0].previous_hash++;
    notices[1].present_since_ms--;
    for (size_t i = 0; i < COUNT_OF(notices); i++) {
        cr_assert_eq(state->next.index, right.position.index);
        node_deliver(node, (struct replica_event){REPLICA_NOTICE, .notice = notices[i]});
    }
    cr_assert_eq(state->next.index, right.position.index + 1);
}

Test(replica, concurrent_inserts_share_a_write) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes[0].settings.max_planned_merges = 0;
    start_all(sim);
    uint64_t before = sim->keeper.writes;
    for (int i = 0; i < 50; i++)
        call_insert(&sim->nodes[0], call_new_rows(sim, 1), 1, 0, NULL, NULL);
    sim_run(sim, 1000);
    cr_assert_eq(sim->verdicts[ENTRY_GET_PART][VERDICT_APPLIED], 50);
    cr_assert_leq(sim->keeper.writes - before, 2);
}

Test(replica, an_idle_table_and_a_long_merge_ask_nothing_of_zookeeper) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes[0].merge_ms = 600000;
    sim->nodes[1].settings.policy.fetch_only = true;
    start_all(sim);
    insert_rows(&sim->nodes[0], 30);
    sim_run(sim, 10000);
    uint64_t requests = sim->keeper.requests, events = sim->events_made;
    sim_run(sim, 500000);
    assert_waits_for(&sim->nodes[1], "r0 to merge");
    cr_assert_eq(sim->keeper.requests, requests);
    cr_assert_eq(sim->events_made, events);
    cr_assert_eq(node_report(&sim->nodes[1]).queue.items[0].tries, 0);
}

Test(replica, when_nobody_may_merge_it_says_so_and_one_setting_cures_it) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes[0].settings.policy.fetch_only = sim->nodes[1].settings.policy.fetch_only = true;
    start_all(sim);
    insert_rows(&sim->nodes[0], 300);
    sim_run(sim, 1000);
    assert_waits_for(&sim->nodes[1], "always_fetch_merged_part");
    cr_assert(strstr(node_report(&sim->nodes[0]).warning, "always_fetch_merged_part"));
    cr_assert_leq(sim->truth.merge_count, 16);
    cr_assert_eq(run(&sim->nodes[0], (struct replica_request){REQUEST_OPTIMIZE, .final = true}),
                 ERR_CANNOT_ASSIGN_OPTIMIZE);
    sim->nodes[1].settings.policy.fetch_only = false;
    node_apply_settings(&sim->nodes[1]);
    assert_converges(sim);
    cr_assert_eq(sim->nodes[0].merges, 0);
}

Test(replica, with_a_threshold_everywhere_each_merge_runs_once_and_all_take_turns) {
    AUTO(sim) *sim = sim_create(1, 3);
    for (size_t i = 0; i < 3; i++) sim->nodes[i].settings.policy.threshold_s = 600;
    start_all(sim);
    insert_rows(&sim->nodes[0], 300);
    assert_converges(sim);
    uint64_t merges = 0;
    for (size_t i = 0; i < 3; i++) {
        cr_assert_gt(sim->nodes[i].merges, 0);
        merges += sim->nodes[i].merges;
    }
    cr_assert_eq(merges, sim->verdicts[ENTRY_MERGE_PARTS][VERDICT_APPLIED]);
}

Test(replica, it_merges_by_itself_only_once_its_threshold_has_passed) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes[0].merge_ms = 600000;
    sim->nodes[1].settings.policy.threshold_s = 5;
    start_all(sim);
    insert_rows(&sim->nodes[0], 2);
    cr_assert_eq(run(&sim->nodes[1], (struct replica_request){REQUEST_OPTIMIZE, .final = true}), 0);
    sim_run(sim, 4900);
    cr_assert_eq(sim->nodes[1].merges, 0);
    sim_run(sim, 200);
    cr_assert_eq(sim->nodes[1].merges, 1);
}

Test(replica, a_result_with_other_bytes_is_replaced_by_the_first_one) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes[1].merges_wrongly = true;
    start_all(sim);
    insert_rows(&sim->nodes[0], 50);
    assert_converges(sim);
    cr_assert_gt(sim->nodes[1].merges, 0);
}

// The second node has a quorum's copy, never saw its entry, and returns after the log is trimmed.
static uint32_t leave_a_nameless_copy(struct sim *sim) {
    sim->nodes_per_segment = 16;
    sim->omits_tokens = true;
    start_all(sim);
    link_cut(&sim->nodes[1], 1000);
    uint32_t row = call_new_rows(sim, 1);
    cr_assert_eq(insert_row(&sim->nodes[0], row, 2), 0);
    node_crash(&sim->nodes[1]);
    insert_rows(&sim->nodes[0], 200);
    sim_run(sim, 2 * SIM_SESSION_TIMEOUT_MS);
    sim->nodes[1].settings.fetches_stopped = true;
    node_start(&sim->nodes[1]);
    sim_run(sim, 1000);
    check_durability(sim);
    sim->nodes[1].settings.fetches_stopped = false;
    return row;
}

Test(replica, a_quorums_copy_stays_until_the_part_that_it_was_merged_into_is_here) {
    AUTO(sim) *sim = sim_create(1, 2);
    uint32_t row = leave_a_nameless_copy(sim);
    node_apply_settings(&sim->nodes[1]);
    assert_converges(sim);
    cr_assert_eq(image_count_row(&sim->nodes[1].disk.live, row, true), 1);
    cr_assert_eq(sim->detached, 0);
}

Test(replica, a_quorums_copy_is_set_aside_if_the_part_that_it_was_merged_into_is_lost) {
    AUTO(sim) *sim = sim_create(1, 2);
    leave_a_nameless_copy(sim);
    node_lose_disk(&sim->nodes[0]);
    sim->disks_lost++;
    node_apply_settings(&sim->nodes[1]);
    sim_run(sim, 2 * SIM_SESSION_TIMEOUT_MS);
    cr_assert_eq(run(&sim->nodes[1], (struct replica_request){REQUEST_LEAVE, .replica = "r0"}), 0);
    sim_run(sim, 2 * SIM_SESSION_TIMEOUT_MS);
    cr_assert_gt(sim->truth.lost_parts, 0);
    cr_assert_eq(sim->detached, 1);
}

Test(replica, another_leads_when_the_leader_dies) {
    AUTO(sim) *sim = sim_create(1, 3);
    sim->nodes[1].settings.policy.may_lead = false;
    start_all(sim);
    cr_assert(node_report(&sim->nodes[0]).is_leader);
    node_crash(&sim->nodes[0]);
    insert_rows(&sim->nodes[1], 40);
    assert_converges(sim);
    cr_assert(node_report(&sim->nodes[2]).is_leader);
    cr_assert_not(node_report(&sim->nodes[1]).is_leader);
}

Test(replica, a_quorum_that_is_not_reached_leaves_no_row) {
    AUTO(sim) *sim = sim_create(1, 3);
    start_all(sim);
    sim->nodes[2].deaf = true;
    cr_assert_eq(insert_row(&sim->nodes[0], call_new_rows(sim, 1), 3), ERR_TIMEOUT_EXCEEDED);
    cr_assert_eq(insert_row(&sim->nodes[0], call_new_rows(sim, 1), 4), ERR_TOO_FEW_LIVE_REPLICAS);
    assert_converges(sim);
    cr_assert_eq(sim->truth.partitions.count, 0);
}

Test(replica, an_insert_waits_through_a_short_gap_and_is_refused_in_a_long_one) {
    AUTO(sim) *sim = sim_create(1, 1);
    start_all(sim);
    link_cut(&sim->nodes[0], 4000);
    insert_rows(&sim->nodes[0], 1);
    link_cut(&sim->nodes[0], 60000);
    cr_assert_eq(insert_row(&sim->nodes[0], call_new_rows(sim, 1), 0), ERR_TABLE_IS_READ_ONLY);
    sim_run(sim, 60000);
    insert_rows(&sim->nodes[0], 1);
    assert_converges(sim);
}

Test(replica, merges_go_on_around_a_stranded_part_until_its_holder_is_dropped) {
    AUTO(sim) *sim = sim_create(1, 2);
    uint32_t row = strand_a_row(sim);
    struct node *survivor = &sim->nodes[1];
    insert_rows(survivor, 60);
    sim_run(sim, 60000);
    assert_waits_for(survivor, "waiting for r0");
    cr_assert_leq(survivor->disk.live.parts.count, SELECTOR_SMALL_PARTS_AT_REST);
    node_lose_disk(&sim->nodes[0]);
    sim->disks_lost++;
    cr_assert_eq(run(survivor, (struct replica_request){REQUEST_LEAVE, .replica = "r0"}), 0);
    assert_converges(sim);
    cr_assert_eq(node_report(survivor).lost_parts, 1);
    cr_assert_eq(insert_row(survivor, row, 0), 0);
}

Test(replica, a_retry_supplies_a_stranded_part) {
    AUTO(sim) *sim = sim_create(1, 2);
    cr_assert_eq(insert_row(&sim->nodes[1], strand_a_row(sim), 0), 0);
    cr_assert_eq(sim->verdicts[ENTRY_GET_PART][VERDICT_DUPLICATE], 1);
    assert_converges(sim);
}

Test(replica, an_empty_disk_under_an_old_name_declares_nothing_lost) {
    AUTO(sim) *sim = sim_create(1, 2);
    strand_a_row(sim);
    node_lose_disk(&sim->nodes[0]);
    node_start(&sim->nodes[0]);
    sim_run(sim, 60000);
    assert_waits_for(&sim->nodes[1], "former disk of r0");
    cr_assert_eq(sim->truth.lost_parts, 0);
}

Test(replica, the_log_stays_short_and_a_late_replica_starts_from_a_snapshot) {
    AUTO(sim) *sim = sim_create(1, 2);
    sim->nodes_per_segment = 16;
    node_start(&sim->nodes[0]);
    insert_rows(&sim->nodes[0], 1000);
    sim_run(sim, 5000);
    cr_assert_lt(sim->keeper.nodes.count, 80);
    node_start(&sim->nodes[1]);
    assert_converges(sim);
    cr_assert_gt(sim->snapshot_reads, 0);
}

Test(replica, it_stops_and_keeps_its_parts_when_zookeeper_was_rolled_back) {
    AUTO(sim) *sim = sim_create(1, 1);
    struct node *node = &sim->nodes[0];
    start_all(sim);
    insert_rows(node, 3);
    node_stop(node);
    size_t parts = node->disk.live.parts.count;
    struct node_path last = layout_log_node((struct layout){"/t", 1}, sim->truth.last.position);
    sim_write(sim, &(struct keeper_op){KEEPER_REMOVE, last.text, .version = KEEPER_ANY_VERSION}, 1);
    start_all(sim);
    cr_assert(strstr(node_report(node).warning, "rolled back"));
    cr_assert_eq(node->disk.live.parts.count, parts);
    cr_assert_eq(insert_row(node, call_new_rows(sim, 1), 0), ERR_TABLE_IS_READ_ONLY);
}

Test(replica, it_stops_at_an_entry_that_it_does_not_know) {
    AUTO(sim) *sim = sim_create(1, 1);
    start_all(sim);
    struct node_path next = layout_log_node((struct layout){"/t", 1}, sim->truth.next);
    struct slice batch = slice_of("1\nBATCH replica=r9 incarnation=1 sequence=1\nTELEPORT\n");
    sim_write(sim, &(struct keeper_op){KEEPER_CREATE, next.text, .data = batch}, 1);
    sim_run(sim, 100);
    cr_assert(strstr(node_report(&sim->nodes[0]).warning, "TELEPORT"));
}

// The second replica misses what `happen` does, and is nevertheless restored first.
static void restore_from_the_stale_one(struct sim *sim, void (*happen)(struct node *)) {
    start_all(sim);
    insert_rows(&sim->nodes[0], 25);
    assert_converges(sim);
    node_stop(&sim->nodes[1]);
    happen(&sim->nodes[0]);
    sim_wipe_keeper(sim);
    sim_run(sim, 2 * SIM_SESSION_TIMEOUT_MS);
    cr_assert(node_report(&sim->nodes[0]).can_be_restored);
    node_restore(&sim->nodes[1]);
    insert_rows(&sim->nodes[1], 25);
    cr_assert(strstr(node_report(&sim->nodes[1]).warning, "until r0 has run SYSTEM RESTORE"));
    node_restore(&sim->nodes[0]);
    assert_converges(sim);
}

static void insert_and_merge(struct node *node) {
    insert_rows(node, 25);
    cr_assert_eq(run(node, (struct replica_request){REQUEST_OPTIMIZE, .final = true, .wait = true}),
                 0);
}

Test(replica, a_restore_keeps_each_row_once_and_still_knows_a_repeat) {
    AUTO(sim) *sim = sim_create(1, 2);
    restore_from_the_stale_one(sim, insert_and_merge);
    cr_assert_eq(insert_row(&sim->nodes[1], 40, 0), 0);
    cr_assert_eq(sim->verdicts[ENTRY_GET_PART][VERDICT_DUPLICATE], 1);
}

static void truncate_and_insert(struct node *node) {
    cr_assert_eq(
        run(node, (struct replica_request){REQUEST_CHANGE,
                                           .change = &(struct entry){.kind = ENTRY_DROP_RANGE}}),
        0);
    insert_rows(node, 3);
}

Test(replica, a_restore_brings_back_no_truncated_row) {
    AUTO(sim) *sim = sim_create(1, 2);
    restore_from_the_stale_one(sim, truncate_and_insert);
    cr_assert_eq(image_count_row(&sim->nodes[1].disk.live, 0, true), 0);
}

static struct fake_keeper load_of_inserts(size_t replicas, size_t inserts) {
    AUTO(sim) *sim = sim_create(1, replicas);
    start_all(sim);
    struct fake_keeper before = sim->keeper;
    for (size_t i = 0; i < inserts; i++) {
        insert_rows(&sim->nodes[i % replicas], 1);
        sim_run(sim, 200);
    }
    assert_converges(sim);
    return (struct fake_keeper){.requests = sim->keeper.requests - before.requests,
                                .writes = sim->keeper.writes - before.writes};
}

// The inserts come slowly, so that nothing is batched.
Test(replica, fifty_replicas_cost_no_more_writes_and_a_read_each_per_write) {
    struct fake_keeper few = load_of_inserts(2, 100), many = load_of_inserts(50, 100);
    cr_log_info("Writes and requests: %d and %d with 2 replicas, %d and %d with 50",
                (int)few.writes, (int)few.requests, (int)many.writes, (int)many.requests);
    cr_assert_leq(few.writes, 130);
    cr_assert_leq(many.writes, 130);
    cr_assert_leq(many.requests, many.writes * 50);
}
