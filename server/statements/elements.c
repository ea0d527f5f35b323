#include "server/statements/elements.h"

static ptrdiff_t find(const struct create_table *create, bool is_index, const char *name) {
    size_t count = is_index ? create->indexes.count : create->projections.count;
    for (size_t i = 0; i < count; i++)
        if (text_equal(is_index ? create->indexes.items[i].name : create->projections.items[i].name,
                       name))
            return (ptrdiff_t)i;
    return -1;
}

static int missing(bool is_index, const char *name, struct error *err) {
    return FAIL(err, is_index ? ERR_BAD_ARGUMENTS : ERR_NO_SUCH_PROJECTION_IN_TABLE,
                "The table has no %s %s", is_index ? "index" : "projection", name);
}

// Gives a vector items of its own, with a gap before `place` or without the item there.
static void *respaced(struct arena *arena, const void *items, size_t *count, size_t size,
                      size_t place, bool adds) {
    char *copy = arena_alloc(arena, (*count + 1) * size);
    size_t behind = place + !adds;
    if (place) memcpy(copy, items, place * size);
    if (behind < *count)
        memcpy(copy + (place + adds) * size, (const char *)items + behind * size,
               (*count - behind) * size);
    *count += adds ? 1 : -1;
    return copy;
}

static void change(struct arena *arena, struct create_table *create,
                   const struct alter_command *command, bool is_index, size_t place, bool adds) {
    if (is_index) {
        create->indexes.items = respaced(arena, create->indexes.items, &create->indexes.count,
                                         sizeof command->index, place, adds);
        create->indexes.capacity = create->indexes.count;
        if (adds) create->indexes.items[place] = command->index;
    } else {
        create->projections.items =
            respaced(arena, create->projections.items, &create->projections.count,
                     sizeof command->projection, place, adds);
        create->projections.capacity = create->projections.count;
        if (adds) create->projections.items[place] = command->projection;
    }
}

static int add(struct arena *arena, struct create_table *create,
               const struct alter_command *command, bool *is_void, struct error *err) {
    bool is_index = command->kind == ALTER_ADD_INDEX;
    const char *name = is_index ? command->index.name : command->projection.name;
    if (find(create, is_index, name) >= 0) {
        *is_void = command->if_exists;
        if (*is_void) return 0;
        return FAIL(err, is_index ? ERR_ILLEGAL_COLUMN : ERR_ILLEGAL_PROJECTION,
                    "The table already has the %s %s", is_index ? "index" : "projection", name);
    }
    size_t place = command->first ? 0
                   : is_index     ? create->indexes.count
                                  : create->projections.count;
    if (command->other) place = find(create, is_index, command->other) + 1;
    if (command->other && !place) return missing(is_index, command->other, err);
    change(arena, create, command, is_index, place, true);
    return 0;
}

int elements_alter(struct arena *arena, struct create_table *create,
                   const struct alter_command *command, bool *is_void, struct error *err) {
    enum alter_kind kind = command->kind;
    *is_void = false;
    if (kind == ALTER_ADD_INDEX || kind == ALTER_ADD_PROJECTION)
        return add(arena, create, command, is_void, err);
    bool is_index = kind == ALTER_DROP_INDEX || kind == ALTER_MATERIALIZE_INDEX;
    ptrdiff_t place = find(create, is_index, command->name);
    *is_void = place < 0 && command->if_exists;
    if (place < 0) return *is_void ? 0 : missing(is_index, command->name, err);
    if (alters_structure(kind)) change(arena, create, command, is_index, place, false);
    return 0;
}
