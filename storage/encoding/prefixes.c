// Either a frame of all the bytes, or:
//     uint8   FRAME_NOT_A_FRAME
//     stream  how many bytes each string shares with the one before it, up to MAX_SHARED
//     frame   the other bytes
#include "storage/encoding/prefixes.h"

#include "compute/column/copy.h"
#include "storage/encoding/integers.h"
#include "storage/encoding/text_frame.h"

enum { MAX_SHARED = 64, MIN_STRINGS = 64, SAMPLES = 32, WORTHWHILE_BYTES = 4 };

// Padding lets it read whole words.
static inline size_t shared_size(struct slice a, struct slice b) {
    size_t most = MIN(MIN(a.size, b.size), (size_t)MAX_SHARED);
    for (size_t size = 0; size < most; size += sizeof(uint64_t)) {
        uint64_t left, right;
        memcpy(&left, a.data + size, sizeof left);
        memcpy(&right, b.data + size, sizeof right);
        if (left != right) return MIN(size + __builtin_ctzll(left ^ right) / 8, most);
    }
    return most;
}

static inline struct slice string_at(const struct column *column, const uint32_t *rows, size_t i) {
    return column_string(column, rows ? rows[i] : i);
}

static bool is_worthwhile(const struct column *column, const uint32_t *rows, size_t count) {
    size_t shared = 0, size = 0;
    for (size_t k = 0; count >= MIN_STRINGS && k < SAMPLES; k++) {
        size_t i = k * (count - 1) / SAMPLES;
        shared += shared_size(string_at(column, rows, i), string_at(column, rows, i + 1));
        size += string_at(column, rows, i).size;
    }
    return shared >= SAMPLES * WORTHWHILE_BYTES && shared >= size / 8;
}

// Without `shared`, nothing is left out.
static void copy_rests(const struct column *column, const uint32_t *rows, size_t count,
                       int64_t *shared, struct buffer *out) {
    char *to = out->data;
    struct slice previous = SLICE("", 0);
    for (size_t i = 0; i < count; i++) {
        struct slice value = string_at(column, rows, i);
        size_t size = shared ? (shared[i] = (int64_t)shared_size(previous, value)) : 0;
        copy_padded(to, value.data + size, value.size - size);
        to += value.size - size;
        previous = value;
    }
    out->size = to - out->data;
}

int prefixes_write(const struct column *column, const uint32_t *rows, size_t count,
                   const struct codec *codec, struct buffer *out, struct error *err) {
    bool shares = !codec->plain && is_worthwhile(column, rows, count);
    if (!shares && !rows) return text_frame_write(buffer_slice(&column->data), codec, out, err);
    AUTO(buffer) rests = {0};
    AUTO_DATA int64_t *shared = NULL;
    TRY(buffer_reserve(&rests, column->data.size, err));
    if (shares) TRY(data_resize(&shared, count * sizeof *shared, err));
    copy_rests(column, rows, count, shared, &rests);
    if (shares) {
        buffer_put(out, (char)FRAME_NOT_A_FRAME);
        TRY(integers_encode(shared, count, codec, out, err));
    }
    return text_frame_write(buffer_slice(&rests), codec, out, err);
}

// Each string begins as a copy of the most that it can share, which its own bytes then overwrite.
CPU_CLONES static void join_rests(const uint8_t *shared, const char *rest, const uint64_t *offsets,
                                  size_t count, char *bytes) {
    typedef char half __attribute__((vector_size(MAX_SHARED / 2), aligned(1)));
    const half *previous = (const half *)bytes;
    for (size_t i = 0; i < count; i++) {
        half *to = (half *)(bytes + offsets[i]), low = previous[0], high = previous[1];
        size_t size = offsets[i + 1] - offsets[i] - shared[i];
        to[0] = low;
        to[1] = high;
        copy_padded((char *)to + shared[i], rest, size);
        rest += size;
        previous = to;
    }
}

static bool rests_fit(const uint8_t *shared, const uint64_t *offsets, size_t count,
                      size_t rest_size) {
    bool fits = count && !shared[0];
    for (size_t i = 1; i < count; i++) {
        fits &= (shared[i] <= MAX_SHARED) & (shared[i] <= offsets[i + 1] - offsets[i]) &
                (shared[i] <= offsets[i] - offsets[i - 1]);
        rest_size += shared[i];
    }
    return fits && rest_size == offsets[count];
}

int prefixes_read(struct cursor *in, size_t count, struct column *column, struct error *err) {
    const uint64_t *offsets = column_offsets(column);
    if (!cursor_left(in) || (uint8_t)*in->at != FRAME_NOT_A_FRAME) {
        TRY(frame_read(in, &column->data, err));
        return offsets[count] == column->data.size ? 0 : FAIL_MALFORMED(err);
    }
    in->at++;
    AUTO_DATA uint8_t *shared = NULL;
    AUTO(buffer) scratch = {0};
    struct slice rests;
    TRY(data_resize(&shared, count, err));
    TRY(integers_decode(in, count, sizeof *shared, shared, err));
    TRY(frame_view(in, &scratch, &rests, err));
    if (!rests_fit(shared, offsets, count, rests.size)) return FAIL_MALFORMED(err);
    TRY(buffer_reserve(&column->data, offsets[count], err));
    join_rests(shared, rests.data, offsets, count, buffer_extend(&column->data, offsets[count]));
    return 0;
}
