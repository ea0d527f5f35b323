// The interactive prompt. A statement is edited as a whole, however many lines it has.
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "server/cli/completion.h"
#include "sql/lexer.h"
#include "sql/secrets.h"

enum { HISTORY_SIZE = 5000, MAX_LISTED = 120, USUAL_COLUMNS = 80 };

static const char HELP[] =
    "End a statement with ; or an empty line to run it, or with \\G to see each row by itself.\n"
    "  Tab        completes keywords, tables, columns and functions\n"
    "  Up, Down   move between lines, and through the history; Ctrl-R searches it\n"
    "  Ctrl-C     cancels the query, or drops what is typed\n"
    "  \\l  \\d  \\d TABLE  \\c DATABASE   list databases, list tables, describe one, change "
    "database\n"
    "  exit       or Ctrl-D\n\n";

struct editor {
    struct terminal *terminal;
    EditLine *line;
    History *history;
    struct completer completer;
    char *prompt;
    bool abandoned;
};

static struct editor *editor_of(EditLine *line) {
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static char *prompt_of(EditLine *line) { return editor_of(line)->prompt; }

static struct slice text_of(EditLine *line) {
    const LineInfo *info = el_line(line);
    return SLICE(info->buffer, info->lastchar - info->buffer);
}

static struct slice without_semicolon(struct slice text) {
    text = slice_trim(text);
    return slice_trim(SLICE(text.data, text.size - (text.size && text.data[text.size - 1] == ';')));
}

static bool is_one_of_words(struct slice text, const char *words) {
    for (struct slice rest = slice_of(words); rest.size;) {
        struct slice word = slice_split(&rest, ' ');
        if (word.size == text.size && !strncasecmp(word.data, text.data, word.size)) return true;
    }
    return false;
}

#define FAREWELLS "exit quit logout q \\q"

static bool ends_in_quotes(struct slice text) {
    const char *end = text.data + text.size;
    struct token token = token_next(text.data, end);
    while (token.kind != TOKEN_END && token.kind != TOKEN_UNCLOSED)
        token = token_next(token.text.data + token.text.size, end);
    return token.kind == TOKEN_UNCLOSED;
}

static bool is_pasting(void) { return poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0; }

// Leaves the terminal's cursor below all that is typed.
static void go_below(EditLine *line) {
    const LineInfoW *info = el_wline(line);
    el_cursor(line, (int)(info->lastchar - info->cursor));
}

static unsigned char on_enter(EditLine *line, UNUSED int key) {
    struct slice text = text_of(line), bare = without_semicolon(text);
    const LineInfoW *info = el_wline(line);
    // In pasted text, an empty line is only layout.
    bool follows_empty_line = text.size && text.data[text.size - 1] == '\n' &&
                              info->cursor == info->lastchar && !is_pasting() &&
                              !ends_in_quotes(text);
    if (!bare.size || *bare.data == '\\' || is_one_of_words(bare, FAREWELLS " help clear") ||
        script_is_complete(text) || follows_empty_line)
        return go_below(line), el_push(line, "\030\n"), CC_CURSOR;
    return el_insertstr(line, "\n"), CC_REFRESH;
}

static unsigned char on_interrupt(EditLine *line, UNUSED int key) {
    editor_of(line)->abandoned = true;
    go_below(line);
    el_insertstr(line, "^C");
    return el_push(line, "\030\n"), CC_REFRESH;
}

static const wchar_t *line_start(const LineInfoW *info, const wchar_t *at) {
    while (at > info->buffer && at[-1] != '\n') at--;
    return at;
}

static const wchar_t *line_end(const LineInfoW *info, const wchar_t *at) {
    while (at < info->lastchar && *at != '\n') at++;
    return at;
}

// Past the first or last line, it goes through the history.
static unsigned char move_vertically(EditLine *line, bool up) {
    const LineInfoW *info = el_wline(line);
    const wchar_t *start = line_start(info, info->cursor), *end = line_end(info, info->cursor);
    if (up ? start == info->buffer : end == info->lastchar)
        return el_push(line, up ? "\020" : "\016"), CC_NORM;
    const wchar_t *other = up ? line_start(info, start - 1) : end + 1;
    el_cursor(line,
              (int)(MIN(other + (info->cursor - start), line_end(info, other)) - info->cursor));
    return CC_CURSOR;
}

static unsigned char on_up(EditLine *line, UNUSED int key) { return move_vertically(line, true); }
static unsigned char on_down(EditLine *line, UNUSED int key) {
    return move_vertically(line, false);
}

static void list_words(EditLine *line, const struct name_list *words) {
    struct winsize window = {0};
    size_t columns =
        !ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    size_t count = MIN(words->count, (size_t)MAX_LISTED), width = 0;
    for (size_t i = 0; i < count; i++) width = MAX(width, strlen(words->items[i]) + 2);
    size_t across = MAX((columns - 1) / MAX(width, (size_t)1), (size_t)1);
    for (const wchar_t *at = el_wline(line)->cursor; at < el_wline(line)->lastchar; at++)
        if (*at == '\n') putchar('\n');
    for (size_t i = 0; i < count; i++)
        printf("%s%-*s", i % across ? "" : "\n", (int)width, words->items[i]);
    if (count < words->count) printf("\nand %zu more", words->count - count);
    putchar('\n');
}

static unsigned char on_tab(EditLine *line, UNUSED int key) {
    struct editor *self = editor_of(line);
    struct slice text = text_of(line);
    size_t cursor = el_line(line)->cursor - text.data, typed = 0, indent = cursor;
    while (indent && (text.data[indent - 1] == ' ' || text.data[indent - 1] == '\t')) indent--;
    bool indents = indent && text.data[indent - 1] == '\n';
    if (indents || !self->terminal->completes ||
        (is_pasting() && memmem(text.data, text.size, "\n", 1)))
        return el_insertstr(line, "\t"), CC_REFRESH;
    AUTO(arena) arena = {0};
    struct name_list words =
        completer_suggest(&self->completer, self->terminal, text, cursor, &typed, &arena);
    if (!words.count) return CC_ERROR;
    size_t shared = strlen(words.items[0]);
    EACH (word, &words)
        while (strncasecmp(*word, words.items[0], shared) != 0 ||
               (words.items[0][shared] & 0xc0) == 0x80)
            shared--;
    if (words.count > 1 && shared <= typed) return list_words(line, &words), CC_REDISPLAY;
    el_deletestr(
        line, (int)mbstowcs(NULL, arena_text(&arena, SLICE(text.data + cursor - typed, typed)), 0));
    el_insertstr(line, arena_text(&arena, SLICE(words.items[0], shared)));
    return CC_REFRESH;
}

static void bind_keys(EditLine *line) {
    static const char *const bindings[][2] = {
        {"^X^J", "ed-newline"},
        {"^J", "enter"},
        {"^M", "enter"},
        {"^C", "interrupt"},
        {"^I", "tab"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[A", "up"},
        {"\\eOA", "up"},
        {"\\e[B", "down"},
        {"\\eOB", "down"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1;5C", "em-next-word"},
        {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
    };
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SETTY, "-d", "-intr", NULL); // Ctrl-C is a key like any other
    el_set(line, EL_ADDFN, "enter", "Run the statement, or begin a line", on_enter);
    el_set(line, EL_ADDFN, "interrupt", "Drop the statement", on_interrupt);
    el_set(line, EL_ADDFN, "tab", "Complete the word", on_tab);
    el_set(line, EL_ADDFN, "up", "Go up", on_up);
    el_set(line, EL_ADDFN, "down", "Go down", on_down);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
}

static void editor_open(struct editor *self) {
    // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread so far
    if (!setlocale(LC_CTYPE, "") || MB_CUR_MAX == 1) setlocale(LC_CTYPE, "C.UTF-8");
    // NOLINTEND(concurrency-mt-unsafe)
    HistEvent event;
    self->prompt = mem_printf("%s :) ", self->terminal->remote->display_name);
    self->history = history_init();
    history(self->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(self->history, &event, H_SETUNIQUE, 1);
    if (self->terminal->history_path)
        history(self->history, &event, H_LOAD, self->terminal->history_path);
    self->line = el_init("ramet", stdin, stdout, stderr);
    el_set(self->line, EL_CLIENTDATA, self);
    el_set(self->line, EL_PROMPT, prompt_of);
    el_set(self->line, EL_HIST, history, self->history);
    el_set(self->line, EL_SIGNAL, 1);
    bind_keys(self->line);
}

static void editor_cleanup(struct editor *self) {
    el_end(self->line);
    history_end(self->history);
    completer_cleanup(&self->completer);
    mem_free(self->prompt);
}

// The file is read again, so that what other sessions have added stays.
static void remember(struct editor *self, struct slice statement) {
    AUTO(buffer) shown = {0};
    const char *path = self->terminal->history_path;
    HistEvent event;
    hide_secrets(statement, &shown);
    history(self->history, &event, H_ENTER, buffer_text(&shown));
    if (!path) return;
    History *saved = history_init();
    history(saved, &event, H_SETSIZE, HISTORY_SIZE);
    history(saved, &event, H_SETUNIQUE, 1);
    history(saved, &event, H_LOAD, path);
    history(saved, &event, H_ENTER, buffer_text(&shown));
    history(saved, &event, H_SAVE, path);
    history_end(saved);
}

static void run_typed(struct terminal *terminal, struct slice text) {
    struct slice rest = without_semicolon(text), word = slice_split(&rest, ' ');
    const char *meaning = slice_is(word, "\\l")   ? "SHOW DATABASES"
                          : slice_is(word, "\\d") ? (rest.size ? "DESCRIBE" : "SHOW TABLES")
                          : slice_is(word, "\\c") ? "USE"
                                                  : NULL;
    AUTO_FREE char *expanded = meaning ? mem_printf("%s %.*s", meaning, SLICE_ARGS(rest)) : NULL;
    if (is_one_of_words(without_semicolon(text), "help \\h \\?"))
        fputs(HELP, stdout);
    else if (is_one_of_words(without_semicolon(text), "clear"))
        fputs("\033[H\033[2J", stdout);
    else
        (void)!terminal_run_script(terminal, expanded ? slice_of(expanded) : text);
}

static void greet(struct terminal *terminal) {
    printf("Connected to %s:%u%s. End a statement with ; or type help.\n\n", terminal->address.host,
           terminal->address.port, terminal->address.secure ? " with TLS" : "");
    AUTO(block) *warnings = NULL;
    struct error not_granted;
    if (!terminal->shows_warnings ||
        terminal_fetch(terminal, "SELECT message FROM system.warnings", &warnings, &not_granted))
        return;
    for (size_t row = 0; warnings && row < warnings->rows; row++)
        printf("Warning: %.*s\n\n", SLICE_ARGS(column_get_string(warnings->columns[0], row)));
}

void terminal_prompt(struct terminal *terminal) {
    AUTO(editor) editor = {terminal};
    editor_open(&editor);
    greet(terminal);
    signal(SIGINT, SIG_IGN);
    for (const char *line;
         editor.abandoned = false, fflush(stdout), (line = el_gets(editor.line, &(int){0}));) {
        AUTO_FREE char *copy = mem_strdup(line);
        struct slice text = slice_trim(slice_of(copy));
        if (editor.abandoned || !text.size) continue;
        if (is_one_of_words(without_semicolon(text), FAREWELLS)) return;
        remember(&editor, text);
        fflush(stdout);
        run_typed(terminal, text);
    }
    putchar('\n');
}
