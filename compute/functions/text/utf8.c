#include "compute/functions/text/utf8.h"

#include <utf8proc.h>

size_t utf8_decode(struct slice text, int32_t *point) {
    return MAX(utf8proc_iterate((const uint8_t *)text.data, (ptrdiff_t)text.size, point), 0);
}

void utf8_encode(int32_t point, struct buffer *out) {
    utf8proc_uint8_t bytes[4];
    buffer_append(out, bytes, utf8proc_encode_char(point, bytes));
}

void utf8_case(struct slice text, bool upper, struct buffer *out) {
    for (size_t i = 0; i < text.size;) {
        int32_t point = 0;
        size_t size =
            text.data[i] & 0x80 ? utf8_decode(SLICE(text.data + i, text.size - i), &point) : 0;
        if (!size)
            buffer_put(out, ascii_case(text.data[i++], upper));
        else if (upper && point == u'ß')
            buffer_puts(out, "SS");
        else
            utf8_encode(upper ? utf8proc_toupper(point) : utf8proc_tolower(point), out);
        i += size;
    }
}

int text_units(struct slice text, bool as_characters, struct buffer *out, struct error *err) {
    TRY(buffer_reserve(out, text.size * sizeof(int32_t), err));
    for (size_t i = 0, size; i < text.size; i += MAX(size, (size_t)1)) {
        int32_t point = 0;
        size = as_characters ? utf8_decode(SLICE(text.data + i, text.size - i), &point) : 0;
        buffer_put_u32(out, size ? point : (int8_t)text.data[i]);
    }
    return 0;
}

size_t utf8_width(struct slice text) {
    size_t width = 0;
    for (size_t i = 0, size; i < text.size; i += MAX(size, (size_t)1)) {
        int32_t point = 0;
        size = utf8_decode(SLICE(text.data + i, text.size - i), &point);
        width += size ? utf8proc_charwidth(point) : 1;
    }
    return width;
}

void fold_both(int variant, struct slice *a, struct slice *b, struct buffer *scratch) {
    if (!(variant & ANY_CASE)) return;
    struct slice texts[] = {*a, *b};
    size_t ends[2];
    scratch->size = 0;
    for (size_t i = 0; i < 2; i++) {
        if (variant & CHARACTERS)
            utf8_case(texts[i], false, scratch);
        else
            for (size_t k = 0; k < texts[i].size; k++)
                buffer_put(scratch, ascii_case(texts[i].data[k], false));
        ends[i] = scratch->size;
    }
    *a = SLICE(buffer_text(scratch), ends[0]);
    *b = SLICE(a->data + ends[0], ends[1] - ends[0]);
}
