// The hosts' followers of the ON CLUSTER queue, stepped in a random order, with crashes and lost
// connections. Each statement must take effect once on each of its hosts, in order for its table.
#include <criterion/criterion.h>

#include "base/random.h"
#include "server/ddl/follower.h"
#include "tests/simulation/fake_keeper.h"
#include "tests/simulation/seeds.h"

enum { MAX_HOSTS = 7, MAX_ENTRIES = 24, TABLES = 3, STORM_STEPS = 400, CALM_STEPS = 100000 };

// A request on its way to ZooKeeper, or a reply or an event on its way back.
struct packet {
    struct ddl_ticket ticket;
    struct keeper_op op;
    const struct keeper_reply *reply;
    struct keeper_event event;
};

struct ledger {
    struct ddl_position position;
    bool has_record[MAX_ENTRIES];
};

struct host {
    struct follower_host calls;
    struct world *world;
    struct follower *follower;
    int64_t session; // 0 without a connection
    VECTOR(struct packet) outgoing, incoming;
    VECTOR(struct ddl_task *) running;
    struct ledger live;
    VECTOR(struct ledger) unsynced; // since the last commit, which is the first
    bool applied[MAX_ENTRIES];
};

struct world {
    struct fake_keeper keeper;
    struct random random;
    struct arena arena;
    uint64_t now_ms;
    int64_t sessions;
    struct host hosts[MAX_HOSTS];
    size_t host_count, entry_count;
    struct {
        unsigned table; // TABLES for the whole database
        unsigned hosts;
    } entries[MAX_ENTRIES];
    uint64_t records_found, overtakings;
};

static struct host *host_of(struct follower_host *calls) {
    return CONTAINER_OF(calls, struct host, calls);
}
static unsigned host_number(const struct host *host) { return host - host->world->hosts; }
static uint64_t pick(struct world *world, uint64_t bound) {
    return random_below(&world->random, bound);
}

static size_t entry_of(const char *id) {
    uint64_t index = 0;
    ASSERT(slice_to_u64(slice_of(id), &index));
    return index;
}

static void ask_keeper(struct follower_host *calls, struct ddl_ticket ticket,
                       const struct keeper_op *op) {
    struct host *host = host_of(calls);
    struct arena *arena = &host->world->arena;
    struct packet packet = {.ticket = ticket, .op = *op};
    packet.op.path = arena_strdup(arena, op->path);
    if (op->data.size) packet.op.data.data = arena_text(arena, op->data);
    if (host->session) ARENA_PUSH(arena, &host->outgoing, packet);
}

static void create_queue(UNUSED struct follower_host *calls) { UNREACHABLE(); }
static void missed(UNUSED struct follower_host *calls, UNUSED uint64_t count) { UNREACHABLE(); }
static bool is_own_name(struct follower_host *calls, struct ddl_host name) {
    return name.port == host_number(host_of(calls)) + 1;
}

static int find_record(struct follower_host *calls, const char *id, bool *found,
                       UNUSED struct ddl_status *status, UNUSED struct error *err) {
    *found = host_of(calls)->live.has_record[entry_of(id)];
    host_of(calls)->world->records_found += *found;
    return 0;
}

static void run(struct follower_host *calls, struct ddl_task *task) {
    ARENA_PUSH(&host_of(calls)->world->arena, &host_of(calls)->running, task);
}

static void advance(struct follower_host *calls, const struct ddl_position *position,
                    const char *id) {
    struct host *host = host_of(calls);
    host->live.position = *position;
    if (id) host->live.has_record[entry_of(id)] = false;
    ARENA_PUSH(&host->world->arena, &host->unsynced, host->live);
}

static void commit(struct host *host) {
    host->unsynced.count = 0;
    ARENA_PUSH(&host->world->arena, &host->unsynced, host->live);
}

static bool is_for(const struct host *host, size_t entry) {
    return host->world->entries[entry].hosts >> host_number(host) & 1;
}

static void take_effect(struct host *host, size_t entry) {
    struct world *world = host->world;
    unsigned table = world->entries[entry].table;
    ASSERT(is_for(host, entry) && !host->applied[entry]);
    for (size_t earlier = 0; earlier < entry; earlier++) {
        unsigned other = world->entries[earlier].table;
        if (!is_for(host, earlier) || host->applied[earlier]) continue;
        ASSERT(table != other && table != TABLES && other != TABLES);
        world->overtakings++;
    }
    host->applied[entry] = host->live.has_record[entry] = true;
    commit(host);
}

static void finish_a_statement(struct host *host) {
    size_t index = pick(host->world, host->running.count);
    struct ddl_task *task = host->running.items[index];
    VECTOR_REMOVE(&host->running, index);
    bool is_interrupted = !host->session && pick(host->world, 2);
    if (!is_interrupted) take_effect(host, entry_of(task->entry.id));
    follower_on_ran(task, is_interrupted ? NULL : &(struct ddl_status){0});
}

static void on_watch(struct fake_keeper *keeper, int64_t session, const char *path) {
    struct world *world = CONTAINER_OF(keeper, struct world, keeper);
    struct packet packet = {.event = {KEEPER_CHANGED, .path = arena_strdup(&world->arena, path)}};
    for (struct host *host = world->hosts; host < world->hosts + world->host_count; host++)
        if (host->session == session) ARENA_PUSH(&world->arena, &host->incoming, packet);
}

static void on_append(UNUSED struct fake_keeper *keeper, UNUSED struct slice data) {}
static void free_reply(void *reply) { keeper_reply_destroy(reply); }

static const struct keeper_reply *call_keeper(struct world *world, int64_t session,
                                              struct keeper_op op) {
    struct keeper_reply *reply = fake_keeper_run(&world->keeper, session, &op, 1);
    arena_defer(&world->arena, free_reply, reply);
    return reply;
}

static void disconnect(struct host *host) {
    if (host->session) fake_keeper_expire(&host->world->keeper, host->session);
    host->session = 0;
    host->outgoing.count = host->incoming.count = 0;
    follower_on_event(host->follower, &(struct keeper_event){.kind = KEEPER_DISCONNECTED});
}

static void crash(struct host *host) {
    disconnect(host);
    follower_destroy(host->follower);
    host->running.count = 0;
    host->live = host->unsynced.items[pick(host->world, host->unsynced.count)];
    commit(host);
    host->follower = follower_create(&host->calls, "/q", host->live.position);
}

// Does one of the things that are due; false if there is none.
static bool make_progress(struct host *host) {
    struct world *world = host->world;
    uint64_t choice = pick(world, 4);
    if (host->running.count && (choice == 0 || !(host->outgoing.count + host->incoming.count))) {
        finish_a_statement(host);
    } else if (!host->session) {
        host->session = ++world->sessions;
        follower_on_event(host->follower, &(struct keeper_event){.kind = KEEPER_CONNECTED});
    } else if (host->outgoing.count && (choice == 1 || !host->incoming.count)) {
        struct packet packet = host->outgoing.items[0];
        VECTOR_REMOVE(&host->outgoing, 0);
        packet.reply = call_keeper(world, host->session, packet.op);
        ARENA_PUSH(&world->arena, &host->incoming, packet);
    } else if (host->incoming.count) {
        struct packet packet = host->incoming.items[0];
        VECTOR_REMOVE(&host->incoming, 0);
        if (packet.reply)
            follower_on_reply(host->follower, packet.ticket, packet.reply);
        else
            follower_on_event(host->follower, &packet.event);
    } else {
        return false;
    }
    follower_settle(host->follower, world->now_ms += pick(world, 100));
    return true;
}

static void enqueue(struct world *world) {
    if (world->entry_count == MAX_ENTRIES) return;
    struct arena *arena = &world->arena;
    size_t index = world->entry_count++;
    unsigned table = world->entries[index].table = pick(world, 10) ? pick(world, TABLES) : TABLES;
    struct ddl_entry entry = {.id = arena_printf(arena, "%zu", index),
                              .database = arena_strdup(arena, "d")};
    entry.query = table == TABLES ? arena_strdup(arena, "DROP DATABASE d")
                                  : arena_printf(arena, "DROP TABLE d.t%u", table);
    for (unsigned host = 0; host < world->host_count; host++) {
        if (!pick(world, 5)) continue;
        world->entries[index].hosts |= 1U << host;
        ARENA_PUSH(arena, &entry.hosts, (struct ddl_host){entry.database, host + 1});
    }
    AUTO(buffer) bytes = {0};
    ddl_entry_encode(&entry, &bytes);
    call_keeper(world, 0,
                (struct keeper_op){KEEPER_CREATE, "/q/" DDL_ENTRY_PREFIX, buffer_slice(&bytes),
                                   .sequential = true});
}

static void check_finished(struct host *host) {
    struct world *world = host->world;
    ASSERT(host->live.position.next == world->entry_count);
    for (size_t entry = 0; entry < world->entry_count; entry++) {
        const char *status = arena_printf(&world->arena, "/q/query-%010zu/finished-d:%u", entry,
                                          host_number(host) + 1);
        bool is_reported =
            call_keeper(world, 0, (struct keeper_op){KEEPER_EXISTS, .path = status})->code ==
            KEEPER_OK;
        ASSERT(host->applied[entry] == is_for(host, entry) && is_reported == is_for(host, entry));
        ASSERT(!host->live.has_record[entry]);
    }
}

static void run_world(uint64_t seed, struct rare_path paths[MAX_RARE_PATHS]) {
    struct world world = {.keeper.hooks = {on_watch, on_append},
                          .random = {seed},
                          .host_count = 2 + seed % (MAX_HOSTS - 1)};
    struct host *end = world.hosts + world.host_count;
    call_keeper(&world, 0, (struct keeper_op){KEEPER_CREATE, .path = "/q"});
    for (struct host *host = world.hosts; host < end; host++) {
        *host = (struct host){
            {ask_keeper, create_queue, is_own_name, find_record, run, advance, missed},
            .world = &world};
        commit(host);
        host->follower = follower_create(&host->calls, "/q", host->live.position);
    }
    for (int step = 0; step < STORM_STEPS; step++) {
        struct host *host = &world.hosts[pick(&world, world.host_count)];
        uint64_t choice = pick(&world, 100);
        if (choice < 5)
            enqueue(&world);
        else if (choice < 8)
            crash(host);
        else if (choice < 11)
            disconnect(host);
        else
            make_progress(host);
    }
    for (struct host *host = world.hosts; host < end; host++) {
        for (int step = 0; make_progress(host); step++) ASSERT(step < CALM_STEPS);
        check_finished(host);
        follower_destroy(host->follower);
    }
    paths[0] = (struct rare_path){"a statement that had run before a crash", world.records_found};
    paths[1] = (struct rare_path){"a statement that overtook a slow one", world.overtakings};
    fake_keeper_cleanup(&world.keeper);
    arena_cleanup(&world.arena);
}

Test(simulation, each_host_runs_each_statement_once_and_in_order) { run_seeds(run_world); }
