#include "server/cli/terminal.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pool.h"
#include "compute/types/time_zone.h"
#include "server/context/query.h"
#include "sql/lexer.h"
#include "sql/parser.h"

enum { INTERRUPT_CHECK_MS = 100 };

// One statement under way.
struct run {
    struct terminal *terminal;
    struct query_settings settings;
    const char *format;
    const char *input_format; // if the data comes from standard input
    struct named_block first; // the header of the result or of the data
    struct fd_output output;
    struct write_options write_options;
    struct format_writer *writer;
    struct result_summary summary;
    uint64_t rows;
    bool cancelled;
};

static volatile sig_atomic_t interrupted;

// A second one ends the program, in case the server does not answer.
static void on_interrupt(UNUSED int number) {
    interrupted = 1;
    signal(SIGINT, SIG_DFL);
}

static void run_cleanup(struct run *run) {
    if (run->writer) format_writer_destroy(run->writer);
    output_cleanup(&run->output.output);
    named_block_cleanup(&run->first);
    if (run->terminal->remote && !run->terminal->remote->is_idle)
        remote_destroy(MOVE(run->terminal->remote));
    signal(SIGINT, SIG_DFL);
}

void terminal_cleanup(struct terminal *terminal) {
    remote_destroy(terminal->remote);
    arena_cleanup(&terminal->arena);
}

int terminal_connect(struct terminal *terminal, struct error *err) {
    if (terminal->remote && !socket_readable(terminal->remote->channel.socket, 0)) return 0;
    if (terminal->remote)
        fputs("The connection was lost; settings made with SET are gone.\n", stderr);
    remote_destroy(MOVE(terminal->remote));
    int code = remote_connect(&terminal->address, &terminal->remote, err);
    if (code == ERR_NETWORK_ERROR)
        error_set(err, code,
                  "Start a server with `ramet server`, or name one with --host and --port.", "%s",
                  err->message);
    if (code) return code;
    ASSERT(terminal->remote);
    return time_zone_set_server(terminal->remote->time_zone, err);
}

// The cells that the input left out go along as extra columns, for the server to fill.
static int send_parsed(struct remote *remote, const struct header *header,
                       const struct parsed_block *parsed, struct error *err) {
    AUTO(arena) arena = {0};
    struct header sent = {0};
    AUTO(block) *block = block_create(2 * header->count, parsed->block->rows);
    for (size_t i = 0; i < 2 * header->count; i++) {
        size_t at = i < header->count ? i : i - header->count;
        const struct block *from = i < header->count ? parsed->block : parsed->omitted;
        if (!from || !from->columns[at]) continue;
        block->columns[sent.count] = column_ref(from->columns[at]);
        ARENA_PUSH(&arena, &sent,
                   i < header->count ? header->items[at]
                                     : (struct field){arena_printf(&arena, OMITTED_PREFIX "%s",
                                                                   header->items[at].name),
                                                      type_of(TYPE_UINT8)});
    }
    block->count = sent.count;
    TRY(remote_write_data(remote, &sent, block, err));
    return remote_flush(remote, err);
}

static void fd_input_cleanup(struct fd_input *source) { input_cleanup(&source->input); }

// On a failure the connection is dropped, so the server stores nothing of the block under way.
static int send_input(struct run *run, struct error *err) {
    struct remote *remote = run->terminal->remote;
    AUTO(fd_input) source = fd_input_of(STDIN_FILENO);
    struct function_context context = {"", "", "", "", .now_us = wall_clock_us()};
    struct read_options options = {&run->first.header, &run->settings.format,
                                   MAX(run->settings.max_insert_block_size, (uint64_t)1),
                                   cpu_count(), .context = &context};
    const struct format *format = NULL;
    AUTO(format_reader) *reader = NULL;
    signal(SIGINT, SIG_DFL);
    TRY(format_find_input(run->input_format, &format, err));
    TRY(format_reader_create(format, &source.input, &options, &reader, err));
    // If the server speaks now, it has failed.
    while (!socket_readable(remote->channel.socket, 0)) {
        AUTO(parsed_block) parsed = {0};
        TRY(format_read(reader, &parsed, err));
        if (!parsed.block) break;
        TRY(send_parsed(remote, &run->first.header, &parsed, err));
    }
    TRY(remote_write_data(remote, NULL, NULL, err));
    return remote_flush(remote, err);
}

static int take_data(struct run *run, struct named_block *data, struct error *err) {
    if (!data->header.count) return 0;
    if (!run->first.block) {
        const struct format *format = NULL;
        SWAP(run->first, *data);
        if (run->input_format) return send_input(run, err);
        data = &run->first;
        run->write_options = (struct write_options){&data->header, &run->settings.format};
        TRY(format_find_output(run->format, &format, err));
        run->writer = format_writer_create(format, &run->output.output, &run->write_options);
    }
    run->rows += data->block->rows;
    if (!data->block->rows || run->cancelled) return 0;
    TRY(format_write(run->writer, data->block, err));
    return output_flush(&run->output.output, err);
}

static int receive_all(struct run *run, struct error *err) {
    struct remote *remote = run->terminal->remote;
    while (!remote->is_idle) {
        if (interrupted && !run->cancelled) {
            run->cancelled = true;
            buffer_put_varint(&remote->channel.socket->output.buffer, CLIENT_CANCEL);
            TRY(remote_flush(remote, err));
        }
        if (!socket_readable(remote->channel.socket, INTERRUPT_CHECK_MS)) continue;
        AUTO(reply) reply = {0};
        TRY(remote_receive(remote, &reply, err));
        TRY(reply.is_totals && run->writer ? format_write_totals(run->writer, reply.data.block, err)
                                           : take_data(run, &reply.data, err));
        run->summary.rows_read += reply.progress.read_rows;
        run->summary.bytes_read += reply.progress.read_bytes;
    }
    return run->cancelled ? FAIL(err, ERR_QUERY_WAS_CANCELLED, "Query was cancelled") : 0;
}

static void report(const struct run *run) {
    double seconds = (double)run->summary.elapsed_ns / 1e9;
    if (!run->terminal->is_interactive) {
        if (run->terminal->shows_time) fprintf(stderr, "%.3f\n", seconds);
    } else if (run->writer) {
        printf("\n%" PRIu64 " row%s in set. Elapsed: %.3f sec. Read %" PRIu64 " rows.\n\n",
               run->rows, run->rows == 1 ? "" : "s", seconds, run->summary.rows_read);
    } else {
        printf("Ok. Elapsed: %.3f sec.\n\n", seconds);
    }
    fflush(stdout);
}

// `statement` is NULL if it does not parse here; the server then says why.
static int run_one(struct terminal *terminal, const struct statement *statement, struct slice text,
                   bool needs_data, struct error *err) {
    if (needs_data && !terminal->stdin_is_data)
        return FAIL_HINT(err, ERR_NO_DATA_TO_INSERT,
                         "Put it behind the statement, or use --query and pipe it in.",
                         "No data to insert");
    TRY(terminal_connect(terminal, err));
    AUTO(run) run = {terminal, terminal->local, terminal->format,
                     .output = fd_output_of(STDOUT_FILENO)};
    struct error left_to_server;
    if (statement)
        (void)!query_settings_assign(&run.settings, &statement->settings, &left_to_server);
    if (statement && statement->format) run.format = statement->format;
    if (statement && needs_data) run.input_format = statement->insert.format;
    struct query_packet packet = {terminal->query_id, .client_name = "ramet client",
                                  .settings = terminal->settings, .stage = STAGE_COMPLETE,
                                  .sql = text};
    uint64_t started_ns = clock_ns();
    interrupted = 0;
    signal(SIGINT, on_interrupt);
    TRY(remote_write_query(terminal->remote, &packet, NULL, err));
    TRY(remote_flush(terminal->remote, err));
    TRY(receive_all(&run, err));
    run.summary.elapsed_ns = clock_ns() - started_ns;
    if (run.writer) TRY(format_finish(run.writer, &run.summary, err));
    TRY(output_flush(&run.output.output, err));
    if (statement && statement->kind == STATEMENT_SET) terminal->local = run.settings;
    if (statement && statement->kind == STATEMENT_USE)
        terminal->address.database = arena_strdup(&terminal->arena, statement->name);
    report(&run);
    return 0;
}

// Behind the next semicolon that is a token, or `end`.
static const char *past_semicolon(const char *at, const char *end) {
    for (struct token token; (token = token_next(at, end)).kind != TOKEN_END;) {
        at = token.text.data + token.text.size;
        if (slice_is(token.text, ";")) return at;
    }
    return end;
}

// As in clickhouse-client, VALUES end at a semicolon, and any other format at an empty line.
static const char *end_of_data(const char *format, const char *at, const char *end) {
    if (slice_is_nocase(slice_of(format), "Values")) return past_semicolon(at, end);
    const char *blank = memmem(at, end - at, "\n\n", 2),
               *blank_crlf = memmem(at, end - at, "\n\r\n", 3);
    return MIN(blank ? blank + 1 : end, blank_crlf ? blank_crlf + 1 : end);
}

int terminal_run_script(struct terminal *terminal, struct slice script, struct error *err) {
    const char *at = script.data, *end = at + script.size;
    for (struct token first; (first = token_next(at, end)).kind != TOKEN_END;) {
        const char *start = first.text.data;
        at = past_semicolon(start, end);
        if (slice_is(first.text, ";")) continue;
        AUTO(arena) arena = {0};
        struct statement *statement = NULL;
        size_t used = 0, size = at - start;
        bool needs_data = false;
        if (parse_leading_statement(SLICE(start, end - start), &arena, &statement, &used, err)) {
            statement = NULL;
        } else if (statement->kind == STATEMENT_INSERT && statement->insert.format) {
            needs_data = !slice_trim(SLICE(start + used, at - start - used)).size ||
                         slice_is(slice_trim(SLICE(start + used, at - start - used)), ";");
            if (!needs_data) at = end_of_data(statement->insert.format, start + used, end);
            size = needs_data ? used : (size_t)(at - start);
        }
        TRY(run_one(terminal, statement, SLICE(start, size), needs_data, err));
    }
    return 0;
}
