#include "server/listeners/http_form.h"

#include "server/context/temporary.h"

struct form_part {
    const char *name;
    bool is_file;
    struct slice content;
};

bool http_form_is_sent(const struct http_request *request) {
    const char *type = http_header(request, "Content-Type");
    return type && text_starts_with(type, "multipart/form-data");
}

bool http_form_describes_table(const struct http_request *request, const char *parameter) {
    const char *suffix = strrchr(parameter, '_');
    return http_form_is_sent(request) && suffix && !query_setting_find(slice_of(parameter)) &&
           (text_equal(suffix, "_structure") || text_equal(suffix, "_types") ||
            text_equal(suffix, "_format"));
}

// The value of `; key=value` or `; key="value"` in a header, or NULL.
static const char *attribute_of(struct arena *arena, const char *header, const char *key) {
    for (struct slice rest = slice_of(header); rest.size;) {
        struct slice value = slice_split(&rest, ';');
        if (!slice_is_nocase(slice_trim(slice_split(&value, '=')), key)) continue;
        size_t quoted = value.size && value.data[0] == '"';
        const char *text = arena_text(arena, SLICE(value.data + quoted, value.size - quoted));
        return arena_text(arena, SLICE(text, strcspn(text, quoted ? "\"" : " \r\n")));
    }
    return NULL;
}

static const char *describing(const struct http_request *request, struct query *query,
                              const char *table, const char *suffix) {
    return http_parameter(request, arena_printf(&query->arena, "%s_%s", table, suffix));
}

// With only types given, the columns are _1, _2...
static int read_structure(const struct http_request *request, struct query *query,
                          const char *table, const struct schema **out, struct error *err) {
    const char *structure = describing(request, query, table, "structure"),
               *types = describing(request, query, table, "types");
    if (structure) return schema_of_structure(query, structure, out, err);
    if (!types)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The file %s needs the parameter %s_structure or %s_types", table, table,
                    table);
    const struct type *tuple = NULL;
    struct header header = {0};
    TRY(type_parse(slice_of(arena_printf(&query->arena, "Tuple(%s)", types)), &tuple, err));
    for (size_t i = 0; i < tuple->child_count; i++)
        ARENA_PUSH(&query->arena, &header,
                   {arena_printf(&query->arena, "_%zu", i + 1), tuple->children[i]});
    return schema_of_header(query, &header, out, err);
}

static int add_table(const struct http_request *request, struct query *query, struct form_part part,
                     struct error *err) {
    const char *format = describing(request, query, part.name, "format");
    const struct schema *schema = NULL;
    TRY(read_structure(request, query, part.name, &schema, err));
    AUTO(input) input = input_of(part.content);
    AUTO(format_reader) *reader = NULL;
    TRY(query_open_reader(query, &input, &schema->stored, format ? format : "TabSeparated", &reader,
                          err));
    for (;;) {
        AUTO(parsed_block) rows = {0};
        TRY(format_read(reader, &rows, err));
        TRY(external_table_add(query, part.name, &schema->stored, rows.block, err));
        if (!rows.block) return 0;
    }
}

// `*rest` begins behind a delimiter, and is left behind the next.
static int take_part(struct arena *arena, struct slice *rest, const char *delimiter,
                     struct form_part *out, struct error *err) {
    const char *end = memmem(rest->data, rest->size, delimiter, strlen(delimiter));
    const char *head_end = end ? memmem(rest->data, end + 2 - rest->data, "\r\n\r\n", 4) : NULL;
    const char *head = head_end ? arena_text(arena, SLICE(rest->data, head_end - rest->data)) : "";
    out->name = attribute_of(arena, head, "name");
    if (!head_end || !out->name)
        return FAIL(err, ERR_BAD_ARGUMENTS,
                    "The multipart/form-data body is malformed or cut short");
    out->is_file = attribute_of(arena, head, "filename") != NULL;
    out->content = SLICE(head_end + 4, MAX(end - head_end - 4, (ptrdiff_t)0));
    end += strlen(delimiter);
    *rest = SLICE(end, rest->data + rest->size - end);
    return 0;
}

int http_form_read(struct http_request *request, struct input *body, struct query *query,
                   struct error *err) {
    TRACK(query->tracker);
    tracker_set_limit(query->tracker, query->settings.max_memory_usage);
    struct arena *arena = &request->arena;
    const char *boundary = attribute_of(arena, http_header(request, "Content-Type"), "boundary");
    const char *delimiter = arena_printf(arena, "\r\n--%s", boundary ? boundary : "");
    TRY(input_want(body, SIZE_MAX, err));
    const char *first = boundary && body->at ? memmem(body->at, input_available(body),
                                                      delimiter + 2, strlen(delimiter + 2))
                                             : NULL;
    if (!first)
        return FAIL(err, ERR_BAD_ARGUMENTS, "The multipart/form-data body lacks its boundary");
    first += strlen(delimiter + 2);
    AUTO_VECTOR(struct form_part) files = {0};
    for (struct slice rest = SLICE(first, body->end - first);
         rest.size < 2 || memcmp(rest.data, "--", 2) != 0;) {
        struct form_part part = {0};
        TRY(take_part(arena, &rest, delimiter, &part, err));
        if (part.is_file)
            VECTOR_PUSH(&files, part);
        else
            ARENA_PUSH(arena, &request->parameters,
                       {part.name, SLICE(arena_text(arena, part.content), part.content.size)});
        if (!part.is_file && text_starts_with(part.name, "param_"))
            TRY(query_add_parameter(query, part.name + strlen("param_"), part.content, err));
    }
    for (size_t i = 0; i < files.count; i++) TRY(add_table(request, query, files.items[i], err));
    return 0;
}
