// Merges the sorted runs of a projection for the part writer, which cannot call up to this layer.
#include "storage/merge/merge.h"

#include "storage/part/projector.h"

static int merge_runs(const struct schema *schema, const struct part_list *runs,
                      struct block_limits limits, struct write_watch watch, struct part **out,
                      struct error *err) {
    struct merge_progress progress = {0};
    struct merge_request request = {
        schema, runs, limits, {1, watch.check, watch.context}, &progress, {REGULAR_MERGE}};
    struct part *damaged = NULL;
    return merge_parts(&request, out, &damaged, err);
}

__attribute__((constructor)) static void offer_merger(void) { projector_set_merger(merge_runs); }

static int check_request(void *request, struct error *err) { return merge_check(request, err); }

struct write_watch merge_watch(const struct merge_request *request) {
    return (struct write_watch){check_request, (void *)request};
}
