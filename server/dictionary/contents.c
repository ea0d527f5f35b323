#include "server/dictionary/contents.h"

#include "compute/column/cast.h"

struct loading {
    const struct dictionary_shape *shape;
    struct query *caller;
    struct contents *contents;
    uint32_t *chosen; // by key: its row among those read
    size_t key_count;
};

static void loading_cleanup(struct loading *loading) {
    contents_unref(loading->contents);
    data_free(loading->chosen);
}

static int add_rows(void *context, struct block **block, struct error *err) {
    struct loading *self = context;
    struct contents *contents = self->contents;
    size_t rows = (*block)->rows;
    TRY(query_check(self->caller, err));
    TRACK(tracker_root());
    AUTO(block) *keys = block_create(self->shape->key.count, rows);
    for (size_t i = 0; i < keys->count; i++)
        keys->columns[i] = column_ref((*block)->columns[self->shape->key.items[i]]);
    AUTO_DATA uint32_t *ids = NULL;
    TRY(data_resize(&ids, rows * sizeof *ids, err));
    TRY(key_table_insert(contents->keys, keys->columns, rows, ids, err));
    TRY(data_resize(&self->chosen, (key_table_count(contents->keys) + 1) * sizeof *self->chosen,
                    err));
    for (size_t row = 0; row < rows; row++) {
        bool is_new = ids[row] == self->key_count;
        if (is_new || self->shape->last_wins) self->chosen[ids[row]] = contents->rows->rows + row;
        self->key_count += is_new;
    }
    return block_append(contents->rows, *block, 0, rows, err);
}

static int keep_chosen(struct loading *self, struct error *err) {
    struct block **rows = &self->contents->rows;
    for (size_t i = 0; i < (*rows)->count; i++)
        column_push_row((*rows)->columns[i], self->shape->absent[i], 0);
    if ((*rows)->rows++ == self->key_count) return 0;
    self->chosen[self->key_count] = (*rows)->rows - 1;
    AUTO(block) *all = MOVE(*rows);
    return block_gather(all, self->chosen, self->key_count + 1, rows, err);
}

static int link_hierarchy(const struct dictionary_shape *shape, struct contents *contents,
                          struct error *err) {
    size_t count = contents_count(contents), size = (count + 1) * sizeof(uint32_t);
    const struct type *type = shape->columns->items[shape->key.items[0]].type;
    AUTO(column) *parents = NULL;
    AUTO_DATA uint32_t *ids = NULL;
    TRY(column_cast(contents->rows->columns[shape->parent], type, CAST_INSERT, &parents, err));
    contents->parent_keys = key_table_create(&type, 1);
    TRY(data_resize(&ids, size, err));
    TRY(data_resize(&contents->parents, size, err));
    TRY(data_resize(&contents->first_child, size, err));
    TRY(data_resize(&contents->next_sibling, size, err));
    TRY(key_table_find(contents->keys, &parents, count + 1, contents->parents, err));
    TRY(key_table_insert(contents->parent_keys, &parents, count + 1, ids, err));
    memset(contents->first_child, 0xff, size);
    for (size_t row = count; row--;) {
        if (column_is_null(contents->rows->columns[shape->parent], row)) {
            contents->parents[row] = KEY_ABSENT;
            continue;
        }
        contents->next_sibling[row] = contents->first_child[ids[row]];
        contents->first_child[ids[row]] = row;
    }
    TRY(data_resize(&contents->children, size, err));
    TRY(key_table_find(contents->parent_keys, &contents->rows->columns[shape->key.items[0]],
                       count + 1, ids, err));
    for (size_t row = 0; row < count; row++)
        contents->children[row] =
            ids[row] == KEY_ABSENT ? KEY_ABSENT : contents->first_child[ids[row]];
    return 0;
}

static struct contents *contents_create(const struct dictionary_shape *shape) {
    TRACK(tracker_root());
    AUTO_VECTOR(const struct type *) types = {0};
    EACH (position, &shape->key) VECTOR_PUSH(&types, shape->columns->items[*position].type);
    struct contents *contents = NEW(contents);
    contents->keys = key_table_create(types.items, types.count);
    contents->rows = block_empty(shape->columns);
    contents->refs = 1;
    return contents;
}

int contents_load(const struct dictionary_shape *shape, struct query *loader, struct stream *stream,
                  struct query *caller, struct contents **out, struct error *err) {
    AUTO(loading) self = {shape, caller, contents_create(shape)};
    TRY(stream_drain(loader, stream, add_rows, &self, err));
    TRACK(tracker_root());
    TRY(keep_chosen(&self, err));
    if (shape->parent >= 0) TRY(link_hierarchy(shape, self.contents, err));
    *out = MOVE(self.contents);
    return 0;
}

struct contents *contents_ref(struct contents *contents) {
    if (contents) contents->refs++;
    return contents;
}

void contents_unref(struct contents *contents) {
    if (!contents || --contents->refs) return;
    key_table_destroy(contents->keys);
    key_table_destroy(contents->parent_keys);
    block_destroy(contents->rows);
    data_free(contents->parents);
    data_free(contents->children);
    data_free(contents->first_child);
    data_free(contents->next_sibling);
    mem_free(contents);
}
