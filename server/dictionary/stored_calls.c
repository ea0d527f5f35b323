#include "server/dictionary/stored_calls.h"

#include "compute/column/text.h"
#include "compute/expression/bind.h"
#include "server/context/table_argument.h"
#include "server/dictionary/dictionary.h"

static bool reads_dictionary(const struct ast *node) {
    const struct function *function = call_names_table(node) ? function_find(node->name) : NULL;
    return function && function_flags(function) & FUNCTION_NEEDS_QUERY;
}

static struct ast *cast_to(struct arena *arena, struct ast *node, const struct type *type) {
    return ast_function(arena, "CAST",
                        (struct ast *[]){node, ast_string(arena, slice_of(type->name))}, 2);
}

struct typed_call {
    const struct ast *node;
    const struct type *type;
};

// Binds a whole expression, as a call may read the parameter of a lambda around it.
struct pinner {
    struct binder binder;
    struct query *query;
    struct header columns;
    VECTOR(struct typed_call) calls;
    bool has_call, has_new_call;
};

static int note_type(struct binder *binder, const struct ast *node, const struct expr **out,
                     struct error *err) {
    struct pinner *self = CONTAINER_OF(binder, struct pinner, binder);
    struct expr_list arguments = {0};
    if (!reads_dictionary(node)) return 0;
    TRY(bind_list(binder, &node->arguments, &arguments, err));
    TRY(bind_named_call(binder, node->name, &arguments, out, err));
    ARENA_PUSH(binder->builder.arena, &self->calls, {node, (*out)->type});
    return 0;
}

static void qualify(struct pinner *self, struct ast *node, bool has_type) {
    EACH (argument, &node->arguments) qualify(self, *argument, ast_is_function(node, "CAST"));
    if (!reads_dictionary(node)) return;
    struct ast *qualified = query_qualify_argument(self->query, node->arguments.items[0]);
    self->has_call = true;
    self->has_new_call |= !has_type || qualified != node->arguments.items[0];
    node->arguments.items[0] = qualified;
}

static void add_casts(struct pinner *self, struct ast **node, bool has_type) {
    EACH (argument, &(*node)->arguments) add_casts(self, argument, ast_is_function(*node, "CAST"));
    EACH (call, &self->calls)
        if (!has_type && call->node == *node)
            *node = cast_to(&self->query->arena, *node, call->type);
}

// `*type` is the expression's, if that had to be found out.
static int pin(struct pinner *self, struct ast **node, bool has_type, const struct type **type,
               struct error *err) {
    const struct statement *statement = self->query->statement;
    const struct expr *value = NULL;
    self->has_call = self->has_new_call = false;
    qualify(self, *node, has_type);
    // An ALTER must be able to mend a table whose dictionary is gone.
    bool is_checked =
        statement && statement->kind == STATEMENT_ALTER ? self->has_new_call : self->has_call;
    if (!is_checked && has_type) return 0;
    int code = bind_expr(&self->binder, *node, &value, err);
    if (code) return is_checked ? code : 0;
    add_casts(self, node, has_type);
    *type = value->type;
    return 0;
}

int dictionary_pin_calls(struct query *query, struct create_table *create, struct error *err) {
    struct pinner self = {{query->builder, &self.columns, note_type}, query};
    EACH (column, &create->columns) {
        struct field field = {column->name};
        if (column->type) TRY(type_parse(slice_of(column->type), &field.type, err));
        if (column->type) ARENA_PUSH(&query->arena, &self.columns, field);
    }
    EACH (column, &create->columns) {
        struct field field = {column->name};
        if (column->default_expr)
            TRY(pin(&self, &column->default_expr, column->type, &field.type, err));
        if (!column->type && field.type) ARENA_PUSH(&query->arena, &self.columns, field);
    }
    EACH (constraint, &create->constraints)
        TRY(pin(&self, &constraint->expr, false, &(const struct type *){NULL}, err));
    return 0;
}

bool dictionary_call_can_freeze(const struct ast *node) {
    if (!reads_dictionary(node)) return false;
    if (text_equal(node->name, "dictHas")) return node->arguments.count == 2;
    return node->arguments.count == 3U + !!strstr(node->name, "OrDefault") &&
           node->arguments.items[1]->kind == AST_LITERAL &&
           node->arguments.items[1]->literal.kind == LITERAL_STRING &&
           text_starts_with(node->name, "dictGet");
}

static struct ast *absent_value(struct arena *arena, const struct dictionary_shape *shape,
                                const struct ast *attribute) {
    ptrdiff_t position = header_find(shape->columns, attribute->literal.string.data);
    if (position < 0 || column_is_null(shape->absent[position], 0))
        return arena_copy(arena, &(struct ast){AST_LITERAL}, sizeof(struct ast));
    AUTO(buffer) scratch = {0};
    const struct column *value = shape->absent[position];
    return cast_to(arena, ast_string(arena, value_text(value, 0, &scratch)), value->type);
}

int dictionary_freeze_call(struct query *query, const struct ast *call, struct frozen_lookup *out,
                           struct error *err) {
    struct arena *arena = &query->arena;
    struct ast *const *given = call->arguments.items;
    struct table_name name;
    struct dictionary *dictionary = NULL;
    TRY(query_read_table_argument(query, given[0], &name, err));
    TRY(dictionary_open(query, name, &dictionary, err));
    const struct dictionary_shape *shape = &dictionary->shape;
    struct ast_list keys = {0};
    EACH (position, &shape->key)
        ARENA_PUSH(arena, &keys, ast_identifier(arena, shape->columns->items[*position].name));
    bool only_asks = call->arguments.count == 2;
    out->key = given[only_asks ? 1 : 2];
    if (keys.count == 1 && ast_is_function(out->key, "tuple") && out->key->arguments.count == 1)
        out->key = out->key->arguments.items[0];
    out->pairs = select_all_from(
        arena, (struct table_source){.function = ast_function(arena, "dictionary", given, 1)});
    out->pairs->columns.items[0] =
        keys.count == 1 ? keys.items[0] : ast_function(arena, "tuple", keys.items, keys.count);
    ARENA_PUSH(arena, &out->pairs->columns,
               only_asks ? ast_uint(arena, 1)
                         : ast_identifier(arena, given[1]->literal.string.data));
    out->fallback = only_asks                    ? ast_uint(arena, 0)
                    : call->arguments.count == 4 ? given[3]
                    : text_equal(call->name, "dictGetOrNull")
                        ? arena_copy(arena, &(struct ast){AST_LITERAL}, sizeof(struct ast))
                        : absent_value(arena, shape, given[1]);
    return 0;
}
