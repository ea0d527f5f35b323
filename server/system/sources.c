// The findings and the gauges of the tables that PostgreSQL and Kafka feed.
#include "server/context/databases.h"
#include "server/kafka/consumer.h"
#include "server/postgres/mirror.h"
#include "server/system/findings.h"
#include "server/system/metrics.h"

void inspect_mirror(struct inspection *self, struct engine_table *table) {
    if (!mirror_of(table)) return;
    struct mirror_status status = mirror_status(mirror_of(table));
    if (status.phase != PHASE_PAUSED) return;
    finding_add(self, (struct finding){"mirror_paused", SEVERITY_ERROR, NULL,
                                       FINDING_TEXT(self, "%s no longer follows PostgreSQL: %s",
                                                    self->table, status.failure.message),
                                       "Remove the cause. Then copy the table anew, with the "
                                       "columns that the source has then.",
                                       FINDING_TEXT(self, "SYSTEM RESYNC TABLE %s", self->table)});
}

static void measure_mirrors(struct metrics *metrics, const struct table_list *tables) {
    uint64_t stalled = 0, held_bytes = 0;
    EACH (table, tables) {
        if (!mirror_of(*table)) continue;
        struct mirror_status status = mirror_status(mirror_of(*table));
        stalled += status.is_failing || status.phase == PHASE_PAUSED;
        held_bytes = MAX(held_bytes, status.held_bytes);
    }
    metric_current(metrics, "PostgreSQLStalledMirrors", stalled,
                   "Mirrors that are paused, or held up by an error.");
    metric_current(metrics, "PostgreSQLMaxWALHeldBytes", held_bytes,
                   "The most WAL that the slot of a mirror keeps.");
}

static void measure_consumers(struct metrics *metrics, const struct table_list *tables) {
    uint64_t consumers = 0, assigned = 0, stalled = 0;
    EACH (each, tables) {
        struct kafka_table *table = kafka_table_of(*each);
        for (size_t i = 0; table && i < table->settings.kafka_num_consumers; i++) {
            struct consumer *consumer = &table->consumers[i];
            LOCK(&consumer->mutex);
            consumers += consumer->is_used;
            assigned += consumer->lanes.count;
            EACH (lane, &consumer->lanes) stalled += (*lane)->pause_ms != 0;
        }
    }
    metric_current(metrics, "KafkaConsumers", consumers, "Consumers that feed views.");
    metric_current(metrics, "KafkaAssignedPartitions", assigned, "Partitions that they read.");
    metric_current(metrics, "KafkaStalledPartitions", stalled,
                   "Partitions that are held up by an error.");
}

static void measure(struct metrics *metrics) {
    struct table_list tables = databases_tables(metrics->query, NULL);
    measure_mirrors(metrics, &tables);
    measure_consumers(metrics, &tables);
}

REGISTER(metric_source, sources) = {measure};
