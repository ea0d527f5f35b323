#include "compute/formats/screen.h"

#include <utf8proc.h>

size_t text_width(struct slice text) {
    size_t width = 0;
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t point = 0;
        utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data + i, (ptrdiff_t)(text.size - i), &point);
        width += size < 0 ? 1 : utf8proc_charwidth(point);
        i += MAX(size, 1);
    }
    return width;
}

void put_visibly(struct slice text, struct buffer *out) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        if (byte >= ' ' || byte == '\t' || byte == '\n')
            buffer_put(out, (char)byte);
        else
            buffer_printf(out, "\xe2\x90%c", 0x80 + byte); // U+2400 and on
    }
}
