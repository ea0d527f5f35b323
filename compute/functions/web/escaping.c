// Text within URLs and XML.
#include "compute/functions/definition.h"
#include "compute/functions/text/utf8.h"
#include "compute/types/escape.h"

// In both, the variant says whether a space is a plus sign, as in a form.
static int encode_url_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++)
        if (is_word_character(text.data[i]) || is_one_of(text.data[i], "-.~"))
            buffer_put(&out->data, text.data[i]);
        else if (in->variant && text.data[i] == ' ')
            buffer_put(&out->data, '+');
        else
            buffer_printf(&out->data, "%%%02X", (uint8_t)text.data[i]);
    column_end_row(out);
    return 0;
}

static int decode_url_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++) {
        int high =
            text.data[i] == '%' && i + 2 < text.size ? hex_digit_value(text.data[i + 1]) : -1;
        int low = high < 0 ? -1 : hex_digit_value(text.data[i + 2]);
        buffer_put(&out->data, (char)(low >= 0                             ? high * 16 + low
                                      : in->variant && text.data[i] == '+' ? ' '
                                                                           : text.data[i]));
        if (low >= 0) i += 2;
    }
    column_end_row(out);
    return 0;
}

#define ESCAPING(id, variant_, each_row_)                                                          \
    FUNCTION(id, "s", .returns = "String", .flags = FUNCTION_COSTLY, .variant = variant_,          \
             .each_row = each_row_)
ESCAPING(encodeURLComponent, false, encode_url_row);
ESCAPING(decodeURLComponent, false, decode_url_row);
ESCAPING(encodeURLFormComponent, true, encode_url_row);
ESCAPING(decodeURLFormComponent, true, decode_url_row);

static const char marks[5] = "<>&\"'";
static const char *const entities[] = {"lt", "gt", "amp", "quot", "apos"};

static int encode_xml_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    struct slice text = arg_string(in, 0, row);
    for (size_t i = 0; i < text.size; i++) {
        const char *mark = memchr(marks, text.data[i], sizeof marks);
        if (mark)
            buffer_printf(&out->data, "&%s;", entities[mark - marks]);
        else
            buffer_put(&out->data, text.data[i]);
    }
    column_end_row(out);
    return 0;
}

// Takes what follows an &, and returns its character, or 0.
static int32_t scan_entity(struct cursor *in) {
    int base = !scan_char(in, '#') ? 0 : scan_char(in, 'x') || scan_char(in, 'X') ? 16 : 10;
    struct slice name = scan_word(in);
    if (!scan_char(in, ';')) return 0;
    for (size_t i = 0; !base && i < COUNT_OF(entities); i++)
        if (slice_is(name, entities[i])) return marks[i];
    int32_t point = 0;
    for (size_t i = 0; i < name.size; i++) {
        int digit = hex_digit_value(name.data[i]);
        point = point * base + digit;
        if (digit < 0 || digit >= base || point > 0x10ffff) return 0;
    }
    return point;
}

static int decode_xml_row(struct invocation *in, size_t row, struct column *out,
                          UNUSED struct error *err) {
    for (struct cursor text = cursor_of(arg_string(in, 0, row)); cursor_left(&text);) {
        struct cursor ahead = text;
        int32_t point = scan_char(&ahead, '&') ? scan_entity(&ahead) : 0;
        if (point)
            utf8_encode(point, &out->data), text = ahead;
        else
            buffer_put(&out->data, *text.at++);
    }
    column_end_row(out);
    return 0;
}

ESCAPING(encodeXMLComponent, 0, encode_xml_row);
ESCAPING(decodeXMLComponent, 0, decode_xml_row);
