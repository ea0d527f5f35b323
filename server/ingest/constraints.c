#include "server/ingest/constraints.h"

#include "compute/column/convert.h"
#include "compute/column/text.h"
#include "sql/print.h"

struct checker {
    const struct schema *schema;
    struct expr_list conditions; // by the schema's checks
};

int checker_create(struct query *query, const struct schema *schema, const struct checker **out,
                   struct error *err) {
    struct checker *checker = ARENA_NEW(&query->arena, checker);
    checker->schema = schema;
    EACH (check, &schema->checks) {
        const struct expr *condition = NULL;
        TRY(schema_bind_inserted(schema, check->expr, &query->builder, &condition, err));
        ARENA_PUSH(&query->arena, &checker->conditions, condition);
    }
    *out = checker;
    return 0;
}

static int violated(const struct checker *checker, size_t index, const struct block *block,
                    size_t row, struct error *err) {
    const struct constraint_declaration *check = &checker->schema->checks.items[index];
    AUTO(buffer) text = {0}, scratch = {0};
    AUTO_FREE bool *read = mem_alloc(block->count);
    expr_mark_inputs(checker->conditions.items[index], read);
    print_expr(&text, check->expr);
    for (size_t i = 0, shown = 0; i < block->count; i++)
        if (read[i])
            buffer_printf(&text, "%s%s = %s", shown++ ? ", " : " does not hold for ",
                          checker->schema->insertable.items[i].name,
                          excerpt_of(value_text(block->columns[i], row, &scratch)).text);
    return FAIL(err, ERR_VIOLATED_CONSTRAINT, "Constraint `%s` is violated: %s", check->name,
                buffer_text(&text));
}

int checker_apply(const struct checker *checker, const struct block *block, struct error *err) {
    for (size_t i = 0; i < checker->conditions.count; i++) {
        AUTO(column) *verdicts = NULL;
        TRY(expr_evaluate(checker->conditions.items[i], block, &verdicts, err));
        for (size_t first = 0; first < block->rows; first += NUMBER_BATCH) {
            uint8_t holds[NUMBER_BATCH];
            size_t count = MIN(block->rows - first, (size_t)NUMBER_BATCH);
            column_truth(verdicts, first, count, holds);
            const uint8_t *bad = memchr(holds, 0, count);
            if (bad) return violated(checker, i, block, first + (bad - holds), err);
        }
    }
    return 0;
}
