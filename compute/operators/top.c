#include "compute/operators/top.h"

#include "base/mutex.h"

struct top_bound {
    struct mutex mutex; // LOCK_LEAF
    struct block *keys; // guarded by `mutex`; one row, or NULL
};

static void release(void *bound) { block_destroy(((struct top_bound *)bound)->keys); }

const struct top *top_create(struct arena *arena, struct sort_order order,
                             const struct expr_list *exprs) {
    struct sort_key *own = arena_copy(arena, order.keys, order.count * sizeof *own);
    struct top *top = ARENA_NEW(arena, top);
    *top = (struct top){.order = own, .bound = ARENA_NEW(arena, top_bound)};
    for (size_t i = 0; i < order.count; i++) {
        ARENA_PUSH(arena, &top->keys, exprs->items[own[i].column]);
        own[i].column = i;
    }
    top->bound->mutex = MUTEX_INIT(LOCK_LEAF);
    arena_defer(arena, release, top->bound);
    return top;
}

const struct top *top_rewrite(struct arena *arena, const struct top *top, expr_replace_fn *rewrite,
                              void *context) {
    if (!top) return NULL;
    struct top other = {.order = top->order, .bound = top->bound};
    EACH (key, &top->keys) {
        const struct expr *rewritten = rewrite(context, *key);
        if (!rewritten) break;
        ARENA_PUSH(arena, &other.keys, rewritten);
    }
    return other.keys.count ? arena_copy(arena, &other, sizeof other) : NULL;
}

void top_tighten(const struct top *top, struct sort_order order, const struct block *block,
                 size_t row) {
    AUTO(block) *keys = block_create(order.count, 1);
    for (size_t i = 0; i < order.count; i++) {
        const struct column *values = block->columns[order.keys[i].column];
        keys->columns[i] = column_empty(values->type);
        column_push_row(keys->columns[i], values, row);
    }
    struct top_bound *bound = top->bound;
    LOCK(&bound->mutex);
    if (!bound->keys ||
        sort_compare((struct sort_order){top->order, order.count}, keys, 0, bound->keys, 0) < 0)
        SWAP(keys, bound->keys);
}

struct block *top_current_bound(const struct top *top) {
    LOCK(&top->bound->mutex);
    return top->bound->keys ? block_share(top->bound->keys) : NULL;
}
