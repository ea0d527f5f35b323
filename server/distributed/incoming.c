#include "server/distributed/incoming.h"

#include <stdio.h>

#include "compute/column/cast.h"
#include "compute/types/escape.h"
#include "server/access/authority.h"
#include "server/context/databases.h"
#include "server/context/trace.h"
#include "server/distributed/ranges.h"
#include "server/wire/remote.h"

static int apply_setting(struct query *query, const struct query_packet *packet,
                         const struct wire_setting *setting, struct error *err) {
    if (text_equal(setting->name, ROLES_SETTING) && !query->trusted && query->authority->user &&
        text_equal(query->user, packet->initial_user))
        return query_become(query, query->user, setting->value.data, err);
    if (!setting->important && !query_setting_find(slice_of(setting->name))) return 0;
    int code = query_settings_set(&query->settings, slice_of(setting->name), setting->value, err);
    // Another server passes on what its own profile has set. What is fixed here stays so.
    bool is_fixed = code == ERR_READONLY || code == ERR_SETTING_CONSTRAINT_VIOLATION;
    return is_fixed && packet->from_server ? 0 : code;
}

int incoming_apply_packet(struct query *query, const struct query_packet *packet,
                          const char **batch_id, struct error *err) {
    if (packet->stage > STAGE_COMPLETE)
        return FAIL(err, ERR_NOT_IMPLEMENTED, "The query stage %zu is not implemented",
                    (size_t)packet->stage);
    query->stage = packet->stage;
    query->client_name = packet->client_name;
    trace_join(query->trace, packet->trace_id, packet->parent_span_id);
    if (packet->id && *packet->id) trace_rename_query(query, packet->id);
    if (packet->from_server) {
        query->is_initial = false;
        query->initial_id = packet->initial_id;
        query->initial_user = packet->initial_user;
        query->distributed_depth = MIN(packet->depth, (uint64_t)UINT16_MAX);
    }
    for (size_t i = 0; i < packet->settings.count; i++) {
        const struct wire_setting *setting = &packet->settings.items[i];
        if (text_equal(setting->name, BATCH_ID_SETTING))
            *batch_id = setting->value.data;
        else if (!text_equal(setting->name, RANGES_SETTING))
            TRY(apply_setting(query, packet, setting, err));
    }
    for (size_t i = 0; i < packet->parameters.count; i++) {
        AUTO(buffer) scratch = {0};
        struct slice text = packet->parameters.items[i].value;
        struct cursor quoted = cursor_of(text);
        if (!text.size || text.data[0] != '\'' || !scan_quoted(&quoted, &scratch, &text))
            return FAIL(err, ERR_BAD_QUERY_PARAMETER, "The query parameter `%s` is not quoted",
                        packet->parameters.items[i].name);
        TRY(query_add_parameter(query, packet->parameters.items[i].name, text, err));
    }
    return 0;
}

static int take_omitted(const struct header *sent, const struct block *block, const char *name,
                        struct column **out, struct error *err) {
    AUTO_FREE char *marker = mem_printf("%s%s", OMITTED_PREFIX, name);
    ptrdiff_t at = header_find(sent, marker);
    if (at < 0 || sent->items[at].type != type_of(TYPE_UINT8)) return 0;
    return column_flatten(block->columns[at], out, err);
}

int incoming_convert(const struct header *sent, const struct block *block,
                     const struct header *wanted, struct parsed_block *out, struct error *err) {
    AUTO(parsed_block) parsed = {block_create(wanted->count, block->rows)};
    if (sent->count > wanted->count) parsed.omitted = block_create(wanted->count, block->rows);
    size_t taken = wanted->count;
    for (size_t i = 0; i < wanted->count; i++) {
        const struct field *field = &wanted->items[i];
        ptrdiff_t at = i < sent->count && text_equal(sent->items[i].name, field->name)
                           ? (ptrdiff_t)i
                           : header_find(sent, field->name);
        if (at < 0)
            return FAIL(err, ERR_NOT_FOUND_COLUMN_IN_BLOCK,
                        "The inserted block lacks the column `%s`", field->name);
        TRY(column_cast(block->columns[at], field->type, CAST_INSERT, &parsed.block->columns[i],
                        err));
        if (!parsed.omitted) continue;
        TRY(take_omitted(sent, block, field->name, &parsed.omitted->columns[i], err));
        taken += parsed.omitted->columns[i] != NULL;
    }
    if (taken != sent->count)
        return FAIL(err, ERR_NUMBER_OF_COLUMNS_DOESNT_MATCH,
                    "The inserted block has %zu columns, not %zu", sent->count, wanted->count);
    *out = (struct parsed_block){MOVE(parsed.block), MOVE(parsed.omitted)};
    return 0;
}

void incoming_mark_batch(struct query *query, const struct statement *insert,
                         const char *batch_id) {
    if (!batch_id || insert->kind != STATEMENT_INSERT || !insert->insert.table.table) return;
    const struct engine_table *table =
        databases_find(query, query_qualify(query, insert->insert.table));
    // A replicated table's own deduplication covers a repeated batch, and the user's retry as well.
    if (table && text_starts_with(table->engine->name, "Replicated") &&
        query->settings.insert_deduplicate)
        return;
    struct query_settings *settings = &query->settings;
    snprintf(settings->insert_deduplication_token, sizeof settings->insert_deduplication_token,
             "%s", batch_id);
    settings->insert_deduplicate = true;
    query->is_distributed_batch = true;
}
