// FINAL: a scan's rows as a merge of all its parts would leave them. Each lane folds a slice of the
// key range at a time.
#pragma once
#include "storage/table/block_reader.h"
#include "storage/table/slices.h"

struct final_scan;

// The conditions of `filter` that hold for all the rows of a key or for none, and so may rule out
// blocks before they are folded; or NULL. It is over the stored and the virtual columns.
MUST_CHECK int final_key_filter(const struct scan_request *request, const struct expr *filter,
                                const struct expr **out, struct error *err);
// The arguments outlive it.
struct final_scan *final_create(const struct block_reader *reader, const struct part_list *parts);
void final_destroy(struct final_scan *final);
// Adds the wanted blocks of each part in turn; `final_begin` follows the last.
MUST_CHECK int final_add_part(struct final_scan *final, struct part_reader *reader, size_t index,
                              const uint8_t *wanted, struct error *err);
void final_begin(struct final_scan *final);
// As `scan_next`. If a part is damaged, `*damaged` points to it.
MUST_CHECK int final_next(struct final_scan *final, size_t lane, struct scan_result *out,
                          struct part **damaged, struct error *err);
