#include "storage/encoding/text_frame.h"

#include "storage/encoding/symbols.h"

enum {
    FIRST_LESSON_BYTES = 64 << 10, // a smaller part is not worth one
    BLOCKS_PER_LESSON = 48,
};

struct text_lesson {
    uint64_t bytes_seen;
    size_t blocks_left;
    bool uses_symbols;
    size_t stored_bytes, text_bytes; // of the block that it was learned from
    struct symbols symbols;
};

void text_lessons_cleanup(struct text_lessons *lessons) {
    EACH (lesson, &lessons->by_place) data_free(*lesson);
    VECTOR_FREE(&lessons->by_place);
}

// Tries both ways, and keeps the smaller.
static int learn(struct text_lesson *lesson, struct slice text, const struct codec *codec,
                 struct buffer *out, struct error *err) {
    AUTO(buffer) coded = {0};
    size_t start = out->size;
    TRY(symbols_learn(text, &lesson->symbols, err));
    TRY(symbols_compress(&lesson->symbols, text, &coded, err));
    TRY(frame_write(text, codec, out, err));
    lesson->blocks_left = BLOCKS_PER_LESSON;
    lesson->stored_bytes = coded.size;
    lesson->text_bytes = text.size;
    lesson->uses_symbols = coded.size < out->size - start && frame_pays(coded.size, text.size);
    if (!lesson->uses_symbols) return 0;
    out->size = start;
    frame_put(FRAME_SYMBOLS, text.size, buffer_slice(&coded), out);
    return 0;
}

static bool is_much_worse(const struct text_lesson *lesson, size_t stored, size_t size) {
    return (__uint128_t)stored * lesson->text_bytes * 4 >
           (__uint128_t)size * lesson->stored_bytes * 5;
}

static int write_taught(struct text_lesson *lesson, struct slice text, const struct codec *codec,
                        struct buffer *out, struct error *err) {
    if (!lesson->blocks_left) return learn(lesson, text, codec, out, err);
    lesson->blocks_left--;
    if (!lesson->uses_symbols) return frame_write(text, codec, out, err);
    AUTO(buffer) coded = {0};
    TRY(symbols_compress(&lesson->symbols, text, &coded, err));
    if (is_much_worse(lesson, coded.size, text.size)) return learn(lesson, text, codec, out, err);
    frame_put(FRAME_SYMBOLS, text.size, buffer_slice(&coded), out);
    return 0;
}

int text_frame_write(struct slice text, const struct codec *codec, struct buffer *out,
                     struct error *err) {
    struct text_lessons *lessons = codec->lessons;
    if (!lessons || codec->fixed_compression) return frame_write(text, codec, out, err);
    size_t place = lessons->next++;
    if (text.size < SYMBOL_MIN_TEXT_BYTES) return frame_write(text, codec, out, err);
    while (lessons->by_place.count <= place) VECTOR_PUSH(&lessons->by_place, NULL);
    struct text_lesson **lesson = &lessons->by_place.items[place];
    if (!*lesson) TRY(data_zeroed(lesson, sizeof **lesson, err));
    if (((*lesson)->bytes_seen += text.size) < FIRST_LESSON_BYTES)
        return frame_write(text, codec, out, err);
    return write_taught(*lesson, text, codec, out, err);
}
