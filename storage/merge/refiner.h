// The end of a merge or mutation whose rows change. It takes sorted blocks of all stored columns,
// and passes them through the stages that it needs: folding, deduplication, expiry, rolling up.
// What is left is cut into blocks for the writer.
#pragma once
#include "storage/merge/merge.h"

struct refiner;

struct refiner_options {
    bool folds, expires;
    uint64_t time_s;
};

// The request and the writer outlive it.
MUST_CHECK int refiner_create(const struct merge_request *request, struct part_writer *writer,
                              struct refiner_options options, struct refiner **out,
                              struct error *err);
void refiner_destroy(struct refiner *refiner);
DEFINE_CLEANUP(refiner, refiner_destroy)
MUST_CHECK int refiner_add(struct refiner *refiner, const struct block *block, struct error *err);
// Writes all that it still holds. More may be added afterwards.
MUST_CHECK int refiner_flush(struct refiner *refiner, struct error *err);
