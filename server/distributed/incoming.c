#include "server/distributed/incoming.h"

#include <stdio.h>

#include "compute/column/cast.h"
#include "server/context/databases.h"
#include "server/wire/remote.h"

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
    if (insert->kind != STATEMENT_INSERT || !insert->insert.table.table) return;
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
