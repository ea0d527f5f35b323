#include "compute/formats/screen.h"

#include <utf8proc.h>

void put_visibly(struct slice text, struct buffer *out) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte >= ' ' || byte == '\t' || byte == '\n')
            buffer_put(out, (char)byte);
        else
            buffer_printf(out, "\xe2\x90%c", 0x80 + byte); // U+2400 and on
    }
}
