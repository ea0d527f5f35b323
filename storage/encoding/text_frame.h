// Frames of text, which symbols (symbols.h) may compress better than LZ4 does.
#pragma once
#include "base/vector.h"
#include "storage/encoding/frame.h"

// What a column's earlier blocks have shown. Learning costs more than compressing a block, so one
// lesson serves many. A zeroed one is empty.
struct text_lessons {
    VECTOR(struct text_lesson *) by_place; // for each String within the column's type
    size_t next;                           // the place of the next frame; 0 at a block's start
};

void text_lessons_cleanup(struct text_lessons *lessons);
// As `frame_write`. DATA_PADDING readable bytes follow the text.
MUST_CHECK int text_frame_write(struct slice text, const struct codec *codec, struct buffer *out,
                                struct error *err);
