// One statement of the client: its data going out, and its result coming in.
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "compute/types/escape.h"
#include "server/cli/client_files.h"
#include "server/cli/meter.h"
#include "server/cli/terminal.h"
#include "server/context/query.h"

enum { INTERRUPT_CHECK_MS = 100 };

// Where a result goes: to standard output, or to a file.
struct display {
    const struct format *format; // NULL if it is not used
    struct output *output;
    struct write_options options;
    struct format_writer *writer;
};

struct run {
    struct terminal *terminal;
    struct query_settings settings;
    struct infiles data;
    struct named_block first; // the header of the result or of the data
    struct fd_output screen;
    FILE *pager; // what `screen` writes to; or NULL
    struct outfile outfile;
    struct display displays[2];
    struct result_summary summary;
    struct meter meter;
    uint64_t rows;
    bool cancelled;
    struct arena arena;
};

static volatile sig_atomic_t interrupted;

// A second one ends the program, in case the server does not answer.
static void on_interrupt(UNUSED int number) {
    interrupted = 1;
    signal(SIGINT, SIG_DFL);
}

// Waits until the user has left it.
static void close_pager(struct run *run) {
    if (run->pager) pclose(MOVE(run->pager));
}

static void run_cleanup(struct run *run) {
    meter_erase(&run->meter);
    for (size_t i = 0; i < COUNT_OF(run->displays); i++)
        format_writer_destroy(run->displays[i].writer);
    infiles_cleanup(&run->data);
    outfile_cleanup(&run->outfile);
    output_cleanup(&run->screen.output);
    close_pager(run);
    named_block_cleanup(&run->first);
    arena_cleanup(&run->arena);
    if (run->terminal->remote && !run->terminal->remote->is_idle)
        remote_destroy(MOVE(run->terminal->remote));
    signal(SIGINT, run->terminal->is_interactive ? SIG_IGN : SIG_DFL);
}

static int cancel(struct run *run, struct error *err) {
    run->cancelled = true;
    buffer_put_varint(&run->terminal->remote->channel.socket->output.buffer, CLIENT_CANCEL);
    return remote_flush(run->terminal->remote, err);
}

// The cells that the input left out go along as extra columns, for the server to fill.
static int send_parsed(struct remote *remote, const struct header *header,
                       const struct parsed_block *parsed, struct error *err) {
    AUTO(arena) arena = {0};
    struct header sent = {0};
    AUTO(block) *block = block_create(2 * header->count, parsed->block->rows);
    for (size_t i = 0; i < header->count; i++) {
        block->columns[i] = column_ref(parsed->block->columns[i]);
        ARENA_PUSH(&arena, &sent, header->items[i]);
    }
    for (size_t i = 0; parsed->omitted && i < header->count; i++) {
        if (!parsed->omitted->columns[i]) continue;
        block->columns[sent.count] = column_ref(parsed->omitted->columns[i]);
        ARENA_PUSH(&arena, &sent,
                   {arena_printf(&arena, OMITTED_PREFIX "%s", header->items[i].name),
                    type_of(TYPE_UINT8)});
    }
    block->count = sent.count;
    TRY(remote_write_data(remote, &sent, block, err));
    return remote_flush(remote, err);
}

// Nothing of the block under way is stored after a failure.
static int send_data(struct run *run, struct error *err) {
    struct remote *remote = run->terminal->remote;
    struct function_context context = {"", "", "", "", .now_us = wall_clock_us()};
    struct read_options options = {&run->first.header,
                                   &run->settings.format,
                                   MAX(run->settings.max_insert_block_size, (uint64_t)1),
                                   cpu_count(),
                                   &context,
                                   &run->terminal->parameters};
    if (text_equal(run->data.paths.items[0], "-")) signal(SIGINT, SIG_DFL); // a pipe may be silent
    // If the server speaks now, it has failed.
    while (!socket_readable(remote->channel.socket, 0)) {
        AUTO(parsed_block) parsed = {0};
        if (interrupted) return cancel(run, err);
        TRY(infiles_read(&run->data, &options, &parsed, err));
        if (!parsed.block) break;
        TRY(send_parsed(remote, &run->first.header, &parsed, err));
        run->meter.rows += parsed.block->rows;
        run->meter.bytes += block_bytes(parsed.block);
        run->meter.done = run->data.bytes_done;
        run->meter.total = run->data.bytes;
        meter_draw(&run->meter);
    }
    TRY(remote_write_data(remote, NULL, NULL, err));
    return remote_flush(remote, err);
}

// Cancelling keeps the session, with its temporary tables.
static void withdraw(struct run *run) {
    struct remote *remote = run->terminal->remote;
    struct error later;
    for (int failed = remote->is_idle || cancel(run, &later); !failed && !remote->is_idle;) {
        AUTO(reply) reply = {0};
        failed = remote_receive(remote, &reply, &later);
    }
}

static int send_or_withdraw(struct run *run, struct error *err) {
    int code = send_data(run, err);
    if (code) withdraw(run);
    return code;
}

static int flush_screen(struct run *run, struct error *err) {
    if (run->screen.output.buffer.size) meter_erase(&run->meter);
    return output_flush(&run->screen.output, err);
}

static int open_pager(struct run *run, struct error *err) {
    if (!run->terminal->pager || !run->displays[0].format) return 0;
    meter_erase(&run->meter);
    run->meter.is_enabled = false;
    run->pager = popen(run->terminal->pager, "we");
    if (!run->pager) return FAIL_ERRNO(err, ERR_CANNOT_OPEN_FILE, "Cannot start the pager");
    run->screen.fd = fileno(run->pager);
    return 0;
}

static int take_data(struct run *run, struct reply *reply, struct error *err) {
    struct named_block *data = &reply->data;
    if (!data->header.count || run->cancelled) return 0;
    if (!run->first.block) {
        SWAP(run->first, *data);
        if (run->data.paths.count) return send_or_withdraw(run, err);
        data = &run->first;
        TRY(open_pager(run, err));
    }
    if (!reply->is_totals) run->rows += data->block->rows;
    if (run->displays[0].format && data->block->rows) meter_erase(&run->meter);
    for (struct display *display = run->displays; display < run->displays + COUNT_OF(run->displays);
         display++) {
        if (!display->format) continue;
        display->options.header = &run->first.header;
        display->options.settings = &run->settings.format;
        if (!display->writer)
            display->writer =
                format_writer_create(display->format, display->output, &display->options);
        if (data->block->rows)
            TRY((reply->is_totals ? format_write_totals : format_write)(display->writer,
                                                                        data->block, err));
    }
    return flush_screen(run, err);
}

static int receive_all(struct run *run, struct error *err) {
    struct remote *remote = run->terminal->remote;
    for (; !remote->is_idle; meter_draw(&run->meter)) {
        if (interrupted && !run->cancelled) TRY(cancel(run, err));
        if (!socket_readable(remote->channel.socket, INTERRUPT_CHECK_MS)) continue;
        AUTO(reply) reply = {0};
        TRY(remote_receive(remote, &reply, err));
        TRY(take_data(run, &reply, err));
        if (reply.has_limit)
            run->summary = (struct result_summary){.has_limit = true, reply.rows_before_limit};
        run->meter.rows += reply.progress.read_rows;
        run->meter.done += reply.progress.read_rows;
        run->meter.bytes += reply.progress.read_bytes;
        run->meter.total += reply.progress.total_rows;
    }
    return run->cancelled ? FAIL(err, ERR_QUERY_WAS_CANCELLED, "Query was cancelled") : 0;
}

static int finish_result(struct run *run, struct error *err) {
    meter_erase(&run->meter);
    run->summary.elapsed_ns = clock_ns() - run->meter.started_ns;
    run->summary.rows_read = run->meter.rows;
    run->summary.bytes_read = run->meter.bytes;
    for (size_t i = 0; i < COUNT_OF(run->displays); i++)
        if (run->displays[i].writer)
            TRY(format_finish(run->displays[i].writer, &run->summary, err));
    if (run->outfile.path) TRY(outfile_finish(&run->outfile, err));
    return flush_screen(run, err);
}

static void report(const struct run *run) {
    double seconds = (double)run->summary.elapsed_ns / 1e9;
    if (!run->terminal->is_interactive) {
        if (run->terminal->shows_time) fprintf(stderr, "%.3f\n", seconds);
        return;
    }
    AUTO(buffer) text = {0};
    if (run->first.block && !run->data.paths.count)
        buffer_printf(&text, "%s%" PRIu64 " row%s in set.",
                      run->rows && run->displays[0].format ? "\n" : "", run->rows,
                      run->rows == 1 ? "" : "s");
    buffer_printf(&text, "%s Elapsed: %.3f sec.", text.size ? "" : "Ok.", seconds);
    if (run->meter.rows >= 1000)
        buffer_puts(&text, " Processed "), meter_describe(&run->meter, &text);
    dprintf(STDOUT_FILENO, "%s\n\n", buffer_text(&text));
}

static int open_displays(struct run *run, const struct request *request, struct error *err) {
    const struct statement *statement = request->statement;
    const char *format = statement && statement->format ? statement->format
                         : request->is_vertical         ? "Vertical"
                                                        : NULL;
    const char *usual = run->terminal->format;
    if (statement && statement->file.path && statement->kind != STATEMENT_INSERT) {
        TRY(outfile_open(&run->outfile, &statement->file, &run->arena, err));
        if (!format)
            format = run->outfile.format ? run->outfile.format : usual ? usual : "TabSeparated";
        run->displays[1].output = &run->outfile.coded.output;
        TRY(format_find_output(format, &run->displays[1].format, err));
        run->displays[1].options.continues =
            run->outfile.appends_at > 0 &&
            format_can_continue(run->displays[1].format, &run->settings.format);
        if (!statement->file.also_prints) return 0;
    }
    if (!usual) usual = isatty(STDOUT_FILENO) ? "PrettyCompact" : "TabSeparated";
    run->displays[0].output = &run->screen.output;
    return format_find_output(format ? format : usual, &run->displays[0].format, err);
}

static int open_data(struct run *run, const struct statement *insert, struct error *err) {
    if (!insert->file.path && !run->terminal->stdin_is_data)
        return FAIL_HINT(
            err, ERR_NO_DATA_TO_INSERT,
            "Put it behind the statement, name a file with FROM INFILE, or use --query "
            "and pipe it in.",
            "No data to insert");
    run->data = (struct infiles){.format = insert->insert.format, insert->file.compression};
    return infiles_find(&run->data, insert->file.path ? insert->file.path : "-", &run->arena, err);
}

// The data is parsed here, yet as the user's profile on the server says.
static int adopt_profile(struct run *run, struct error *err) {
    AUTO(block) *changed = NULL;
    struct error refusal;
    TRY(terminal_connect(run->terminal, err));
    if (terminal_fetch(
            run->terminal,
            "SELECT name, value FROM system.settings WHERE changed AND name LIKE '%format%'",
            &changed, &refusal))
        return 0; // the profile's limits need not leave room for this query
    for (size_t row = 0; changed && row < changed->rows; row++) {
        struct slice name = column_get_string(changed->columns[0], row);
        bool is_own = false;
        EACH (own, &run->terminal->settings) is_own |= slice_is(name, own->name);
        if (!is_own)
            (void)!query_settings_define(&run->settings, name,
                                         column_get_string(changed->columns[1], row), &refusal);
    }
    return 0;
}

static int send_query(struct run *run, struct slice text, struct error *err) {
    const struct terminal *terminal = run->terminal;
    struct query_packet packet = {
        terminal->query_id,      .client_name = "ramet client",      .settings = terminal->settings,
        .stage = STAGE_COMPLETE, .compressed = terminal->compresses, .sql = text};
    EACH (parameter, &terminal->parameters) {
        AUTO(buffer) quoted = {0};
        escape_quoted(parameter->value->literal.string, '\'', &quoted);
        ARENA_PUSH(&run->arena, &packet.parameters,
                   {parameter->name, slice_of(arena_text(&run->arena, buffer_slice(&quoted)))});
    }
    struct query_extras extras = {.blocks = terminal->externals.items, terminal->externals.count};
    interrupted = 0;
    signal(SIGINT, on_interrupt);
    run->meter = (struct meter){terminal->shows_progress, .started_ns = clock_ns()};
    TRY(remote_write_query(terminal->remote, &packet, &extras, err));
    return remote_flush(terminal->remote, err);
}

// What a new connection would have to be told again.
static void remember(struct run *run, const struct statement *statement) {
    struct terminal *terminal = run->terminal;
    terminal->changes += statement->kind != STATEMENT_SELECT && statement->kind != STATEMENT_INSERT;
    if (statement->kind == STATEMENT_USE)
        terminal->address.database = arena_strdup(&terminal->arena, statement->name);
    if (statement->kind != STATEMENT_SET) return;
    terminal->local = run->settings;
    EACH (each, &statement->settings) {
        bool is_kept = each->value && each->value->literal.kind != LITERAL_NULL &&
                       !text_equal(each->name, "profile");
        terminal_keep(terminal, each->name,
                      is_kept ? arena_text(&run->arena, ast_setting_text(&run->arena, each->value))
                              : NULL);
    }
}

int terminal_run(struct terminal *terminal, const struct request *request, struct error *err) {
    const struct statement *statement = request->statement;
    AUTO(run) run = {terminal, terminal->local, .screen = fd_output_of(STDOUT_FILENO)};
    struct error left_to_server;
    if (request->needs_data) TRY(adopt_profile(&run, err));
    if (statement)
        (void)!query_settings_assign(&run.settings, &statement->settings, &left_to_server);
    TRY(statement && request->needs_data ? open_data(&run, statement, err)
                                         : open_displays(&run, request, err));
    TRY(terminal_connect(terminal, err));
    TRY(send_query(&run, request->text, err));
    int code = receive_all(&run, err);
    if (!code) code = finish_result(&run, err);
    if (run.pager && code == ERR_CANNOT_WRITE_TO_FILE_DESCRIPTOR && !run.outfile.path)
        return withdraw(&run), 0; // the user has seen enough
    TRY(code);
    close_pager(&run);
    if (statement) remember(&run, statement);
    report(&run);
    return 0;
}
