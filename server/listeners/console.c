// The files of console/, which the assembler copies into the program. They hold no data, so they
// need no login; the page reads everything through the HTTP interface.
#include "server/listeners/http_pages.h"

#define HTML "text/html; charset=UTF-8"
#define SCRIPT "text/javascript; charset=UTF-8"

// clang-format off
#define EACH_FILE(X)                                                                               \
    X(index, "index.html", HTML)                                                                   \
    X(style, "style.css", "text/css; charset=UTF-8")                                               \
    X(icon, "icon.svg", "image/svg+xml")                                                           \
    X(main, "main.js", SCRIPT)                                                                     \
    X(dom, "dom.js", SCRIPT)                                                                       \
    X(server, "server.js", SCRIPT)                                                                 \
    X(sql, "sql.js", SCRIPT)                                                                       \
    X(activity, "activity.js", SCRIPT)                                                             \
    X(cluster, "cluster.js", SCRIPT)                                                               \
    X(findings, "findings.js", SCRIPT)                                                             \
    X(table, "table.js", SCRIPT)                                                                   \
    X(query, "query.js", SCRIPT)                                                                   \
    X(trace, "trace.js", SCRIPT)

#define EMBED(id, name, type)                                                                      \
    __asm__(".pushsection .rodata\n"                                                               \
            "console_file_" #id ": .incbin \"console/" name "\"\n"                                 \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char console_file_##id[] __attribute__((visibility("hidden")));
#define LIST(id, name, type) {"/console/" name, type, console_file_##id},
// clang-format on

EACH_FILE(EMBED)

static const struct file {
    const char *path, *type, *text;
} files[] = {{"/console", HTML, console_file_index},
             {"/console/", HTML, console_file_index},
             {"/play", HTML, console_file_index},
             EACH_FILE(LIST)};

// Only these files may run or be shown, only this server may be asked, and no text may become HTML.
static const char HEADERS[] =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"
    "Referrer-Policy: same-origin\r\n"
    "Cache-Control: no-cache\r\n";

static const struct file *find_file(const char *path) {
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (text_equal(files[i].path, path)) return &files[i];
    return NULL;
}

static bool serve(struct http_request *request, struct http_response *response) {
    const struct file *file = find_file(request->path);
    response->content_type = file->type;
    response->more_headers = HEADERS;
    return http_response_plain(response, 200, file->text);
}

http_page_fn *console_page(const char *path) { return find_file(path) ? serve : NULL; }
