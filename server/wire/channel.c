#include "server/wire/channel.h"

#include "compute/formats/native.h"
#include "server/wire/frames.h"

static const char EXCEPTION_NAME[] = "DB::Exception";
enum { MAX_MESSAGE_SIZE = 1 << 24 };

void channel_cleanup(struct channel *channel) { decoder_destroy(MOVE(channel->decoder)); }

uint64_t field_varint(struct field_reader *in) {
    uint64_t value = 0;
    if (!in->code) in->code = input_varint(in->input, &value, in->err);
    return in->code ? 0 : value;
}

uint64_t field_fixed(struct field_reader *in, size_t size) {
    uint64_t value = 0;
    if (!in->code) in->code = input_read(in->input, &value, size, in->err);
    return in->code ? 0 : value;
}

struct slice field_string(struct field_reader *in, size_t limit) {
    struct slice text = slice_of("");
    if (!in->code) in->code = input_string(in->input, limit, &text, in->err);
    if (!in->code) in->code = tracker_check(in->err);
    return in->code ? slice_of("") : SLICE(arena_text(in->arena, text), text.size);
}

const char *field_text(struct field_reader *in) { return field_string(in, MAX_FIELD_SIZE).data; }
void put_text(struct buffer *out, const char *text) {
    buffer_put_string(out, slice_of(text ? text : ""));
}

int channel_write_block(struct channel *channel, uint64_t packet, const char *name,
                        const struct header *header, const struct block *block, struct error *err) {
    static const struct header nothing = {0};
    struct buffer *out = &channel->socket->output.buffer;
    size_t start = out->size;
    buffer_put_varint(out, packet);
    put_text(out, name);
    AUTO(buffer) plain = {0};
    int code = native_write_block(header ? header : &nothing, block, channel->revision,
                                  channel->compressed ? &plain : out, err);
    if (!code) code = frames_write(buffer_slice(&plain), out, err);
    if (code) out->size = start; // so that an exception can still follow
    return code;
}

void named_block_cleanup(struct named_block *named) {
    block_destroy(named->block);
    arena_cleanup(&named->arena);
    *named = (struct named_block){0};
}

int channel_read_block(struct channel *channel, struct named_block *out, struct error *err) {
    struct field_reader in = {&channel->socket->input, &out->arena, err};
    out->name = field_text(&in);
    TRY(in.code);
    if (channel->compressed && !channel->decoder)
        channel->decoder = decoder_create(CODING_FRAMES, in.input);
    return native_read_block(channel->compressed ? decoder_input(channel->decoder) : in.input,
                             channel->revision, &out->arena, &out->header, &out->block, err);
}

void channel_write_exception(struct channel *channel, const struct error *exception) {
    struct buffer *out = &channel->socket->output.buffer;
    AUTO_FREE char *message = mem_printf("%s: %s%s%s", EXCEPTION_NAME, exception->message,
                                         *exception->hint ? ". " : "", exception->hint);
    buffer_put_varint(out, SERVER_EXCEPTION);
    buffer_put_u32(out, exception->code);
    put_text(out, EXCEPTION_NAME);
    put_text(out, message);
    put_text(out, "");  // the stack trace
    buffer_put(out, 0); // no nested exception
}

int channel_read_exception(struct channel *channel, struct error *exception, struct error *err) {
    AUTO(arena) arena = {0};
    struct field_reader in = {&channel->socket->input, &arena, err};
    int code = (int)field_fixed(&in, 4);
    field_text(&in);
    struct slice message = field_string(&in, MAX_MESSAGE_SIZE);
    field_string(&in, MAX_MESSAGE_SIZE);
    if (field_fixed(&in, 1))
        return FAIL(err, ERR_UNKNOWN_PACKET_FROM_SERVER, "A nested exception came: %s",
                    message.data);
    TRY(in.code);
    size_t skipped =
        text_starts_with(message.data, "DB::Exception: ") ? sizeof EXCEPTION_NAME + 1 : 0;
    if (message.size > skipped && message.data[message.size - 1] == '.') message.size--;
    error_set(exception, code ? code : ERR_UNKNOWN_EXCEPTION, "", "%.*s",
              (int)(message.size - skipped), message.data + skipped);
    return 0;
}

static size_t progress_field_count(uint64_t revision) {
    return revision >= REVISION_ELAPSED ? 6 : revision >= REVISION_WRITTEN_ROWS ? 5 : 3;
}

void channel_write_progress(struct channel *channel, const struct progress_packet *progress) {
    const uint64_t fields[] = {progress->read_rows,     progress->read_bytes,
                               progress->total_rows,    progress->written_rows,
                               progress->written_bytes, progress->elapsed_ns};
    buffer_put_varint(&channel->socket->output.buffer, SERVER_PROGRESS);
    for (size_t i = 0; i < progress_field_count(channel->revision); i++)
        buffer_put_varint(&channel->socket->output.buffer, fields[i]);
}

int channel_read_progress(struct channel *channel, struct progress_packet *out, struct error *err) {
    uint64_t fields[6] = {0};
    for (size_t i = 0; i < progress_field_count(channel->revision); i++)
        TRY(input_varint(&channel->socket->input, &fields[i], err));
    *out =
        (struct progress_packet){fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]};
    return 0;
}
