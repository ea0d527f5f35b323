#include "compute/functions/text/utf8.h"

#include <utf8proc.h>

void utf8_case(struct slice text, bool upper, struct buffer *out) {
    for (size_t i = 0; i < text.size;) {
        utf8proc_int32_t point = 0;
        const uint8_t *at = (const uint8_t *)text.data + i;
        utf8proc_ssize_t size =
            *at < 0x80 ? 0 : utf8proc_iterate(at, (ptrdiff_t)(text.size - i), &point);
        if (size <= 0) {
            buffer_put(out, ascii_case(text.data[i++], upper));
            continue;
        }
        utf8proc_uint8_t bytes[4];
        point = upper ? utf8proc_toupper(point) : utf8proc_tolower(point);
        buffer_append(out, bytes, utf8proc_encode_char(point, bytes));
        i += size;
    }
}
