// SAMPLE. A sample is a range of the values of the table's SAMPLE BY, so it has the same rows in
// every query, and the same keys in every table.
#include "compute/types/wide.h"
#include "server/planner/scope.h"

// (a + b) * 2^bits, rounded down. False if that is past the greatest key.
static bool key_at(struct ratio a, struct ratio b, size_t bits, uint64_t *out) {
    AUTO_WIDE(sum);
    AUTO_WIDE(other);
    mpz_set_ui(sum, a.numerator);
    mpz_mul_ui(sum, sum, b.denominator);
    mpz_set_ui(other, b.numerator);
    mpz_addmul_ui(sum, other, a.denominator);
    mpz_mul_2exp(sum, sum, bits);
    mpz_fdiv_q_ui(sum, sum, a.denominator);
    mpz_fdiv_q_ui(sum, sum, b.denominator);
    *out = mpz_get_ui(sum);
    return mpz_sizeinbase(sum, 2) <= bits;
}

static struct ast *compare_key(struct arena *arena, const char *comparison,
                               const struct schema_key *key, uint64_t bound) {
    return ast_function(arena, comparison,
                        (struct ast *[]){key->syntax.items[0], ast_uint(arena, bound)}, 2);
}

static struct ast *range_of(struct arena *arena, const struct schema_key *key,
                            struct sample_clause sample) {
    size_t bits = 8 * key->exprs.items[0]->type->width;
    uint64_t first = 0, end = 0;
    if (!key_at(sample.offset, (struct ratio){0, 1}, bits, &first)) return ast_uint(arena, 0);
    struct ast *from = compare_key(arena, "greaterOrEquals", key, first);
    if (!key_at(sample.offset, sample.size, bits, &end)) return from;
    return ast_function(arena, "and", (struct ast *[]){from, compare_key(arena, "less", key, end)},
                        2);
}

int plan_sample(struct query *query, const struct table_source *source, struct relation *relation,
                struct ast **condition, double *factor, struct error *err) {
    const struct schema_key *key = &relation->schema->sampling_key;
    bool is_sharded = relation->methods->read_shards;
    *factor = relation->methods->count_rows || is_sharded;
    if (!source->sample) return 0;
    if (!is_sharded && (!key->exprs.count || !relation->methods->count_rows))
        return FAIL_HINT(
            err, ERR_SAMPLING_NOT_SUPPORTED,
            "It takes a MergeTree table with SAMPLE BY, or a Distributed table over one.",
            "The table does not support SAMPLE");
    struct sample_clause sample = *source->sample;
    struct ratio *size = &sample.size;
    if (size->numerator > size->denominator) {
        if (is_sharded) return *factor = 0, 0; // each shard has its own
        uint64_t rows = 0;
        relation->methods->count_rows(relation, &rows);
        *size = (struct ratio){MIN(size->numerator / size->denominator, rows), rows};
    }
    if (!size->numerator || size->numerator == size->denominator) {
        if (!sample.offset.numerator) return 0;
        return FAIL(err, ERR_ARGUMENT_OUT_OF_BOUND, "A SAMPLE of the whole table takes no OFFSET");
    }
    *factor = (double)size->denominator / (double)size->numerator;
    if (!is_sharded) *condition = range_of(&query->arena, key, sample);
    return 0;
}
