// Compressed streams: HTTP's content codings, and ClickHouse's own checksummed frames.
#pragma once
#include "base/io.h"

enum coding { CODING_NONE, CODING_DEFLATE, CODING_GZIP, CODING_ZSTD, CODING_LZ4, CODING_FRAMES };

// By its name in Content-Encoding; false if there is none.
bool coding_find(struct slice name, enum coding *out);
const char *coding_name(enum coding coding);

struct encoder;
struct encoder *encoder_create(enum coding coding);
void encoder_destroy(struct encoder *encoder); // accepts NULL
// Appends `bytes` encoded so far that the reader can decode them all. `last` ends the stream.
MUST_CHECK int encoder_push(struct encoder *encoder, struct slice bytes, bool last,
                            struct buffer *out, struct error *err);

// The decoded bytes of `source`, which may hold several streams in a row and outlives the decoder.
struct decoder;
struct decoder *decoder_create(enum coding coding, struct input *source);
void decoder_destroy(struct decoder *decoder); // accepts NULL
struct input *decoder_input(struct decoder *decoder);
