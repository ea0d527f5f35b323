// ENGINE = Kafka. A table's threads start once it has its name and the server has loaded all views.
#include "base/pool.h"
#include "server/context/databases.h"
#include "server/kafka/consumer.h"

static const struct engine engine_kafka;

STATIC_MUTEX(mutex, LOCK_MAILBOX);
static VECTOR(struct kafka_table *) tables; // that have been published, and not closed
static bool may_run;

struct kafka_table *kafka_table_of(struct engine_table *table) {
    return table->engine == &engine_kafka ? CONTAINER_OF(table, struct kafka_table, base) : NULL;
}

// Checks all that needs no broker.
static int check_new(const struct table_spec *spec, const struct kafka_settings *settings,
                     struct error *err) {
    for (size_t i = 0; i < spec->schema->stored.count; i++)
        if (spec->schema->stored_columns[i]->default_expr)
            return FAIL_HINT(err, ERR_BAD_ARGUMENTS, "Compute it in the view.",
                             "Column %s of a Kafka table cannot have a DEFAULT or be MATERIALIZED",
                             spec->schema->stored.items[i].name);
    AUTO(rd_kafka_conf_s) *conf = NULL;
    return kafka_configure(spec->server->config, settings, &conf, err);
}

static void kafka_table_destroy(struct kafka_table *table) {
    for (size_t i = 0; table->consumers && i < table->settings.kafka_num_consumers; i++)
        consumer_cleanup(&table->consumers[i]);
    arena_cleanup(&table->arena);
    mem_free(table);
}
DEFINE_CLEANUP(kafka_table, kafka_table_destroy)

static int open_table(const struct table_spec *spec, struct engine_table **out, struct error *err) {
    static const struct relation_methods methods = {kafka_read};
    AUTO(kafka_table) *table = NEW(kafka_table);
    const struct kafka_settings *settings = &table->settings;
    table->server = spec->server;
    TRY(kafka_settings_read(spec->server, spec->create, &table->arena, &table->settings, err));
    if (spec->creator) TRY(check_new(spec, settings, err));
    table->base.relation.methods = &methods;
    table->base.relation.virtual_columns = kafka_virtual_columns(settings, &table->arena);
    table->consumers = ARENA_ARRAY(&table->arena, struct consumer, settings->kafka_num_consumers);
    for (size_t i = 0; i < settings->kafka_num_consumers; i++)
        consumer_init(&table->consumers[i], table);
    *out = &MOVE(table)->base;
    return 0;
}

// The mutex is held.
static void start_or_wake_all(void) {
    EACH (table, &tables) {
        for (size_t i = 0; may_run && i < (*table)->settings.kafka_num_consumers; i++) {
            struct consumer *consumer = &(*table)->consumers[i];
            if ((*table)->is_started)
                feeder_wake(&consumer->feeder);
            else
                consumer->thread = thread_start("kafka", consumer_run, consumer);
        }
        (*table)->is_started |= may_run;
    }
}

// The mutex is held. True if it was listed.
static bool unlist(const struct kafka_table *table) {
    for (size_t i = 0; i < tables.count; i++) {
        if (tables.items[i] != table) continue;
        VECTOR_REMOVE(&tables, i);
        if (!tables.count) VECTOR_FREE(&tables);
        return true;
    }
    return false;
}

static void interrupt(struct kafka_table *table) {
    for (size_t i = 0; i < table->settings.kafka_num_consumers; i++)
        feeder_stop(&table->consumers[i].feeder);
}

static void stop(struct kafka_table *table) {
    {
        LOCK(&mutex);
        if (!unlist(table) || !table->is_started) return;
    }
    interrupt(table);
    for (size_t i = 0; i < table->settings.kafka_num_consumers; i++)
        pthread_join(table->consumers[i].thread, NULL);
}

static void close_table(struct engine_table *table) { stop(kafka_table_of(table)); }

static void destroy(struct engine_table *table) { kafka_table_destroy(kafka_table_of(table)); }

REGISTER(engine, kafka) = {.name = "Kafka",
                           .holds_no_rows = true,
                           .open = open_table,
                           .close = close_table,
                           .destroy = destroy};

static void follow_changes(const struct table_change *changes, size_t count) {
    LOCK(&mutex);
    for (size_t i = 0; i < count; i++) {
        struct kafka_table *table = kafka_table_of(changes[i].table);
        if (!table || !changes[i].create || table->base.closed) continue;
        unlist(table);
        VECTOR_PUSH(&tables, table);
    }
    start_or_wake_all();
}

static int start_all(UNUSED struct server *server, UNUSED struct error *err) {
    LOCK(&mutex);
    may_run = true;
    start_or_wake_all();
    return 0;
}

static void stop_all(UNUSED struct server *server) {
    AUTO_VECTOR(struct engine_table *) running = {0};
    {
        LOCK(&mutex);
        may_run = false;
        EACH (table, &tables) {
            interrupt(*table); // so that they leave their groups side by side
            VECTOR_PUSH(&running, engine_table_ref(&(*table)->base));
        }
    }
    EACH (table, &running) close_table(*table), engine_table_unref(*table);
}

REGISTER(service, kafka) = {SERVICE_WORKERS, start_all, stop_all, .tables_changed = follow_changes};
