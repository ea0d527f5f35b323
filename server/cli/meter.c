#include "server/cli/meter.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

enum { INTERVAL_NS = 100000000, USUAL_COLUMNS = 80, NARROWEST_BAR = 5, WIDEST_BAR = 40 };

static void put_scaled(struct buffer *out, double value, const char *const units[5]) {
    size_t unit = 0;
    for (; value >= 1000 && unit < 4; unit++) value /= 1000;
    buffer_printf(out, "%.*f %s", unit ? 2 : 0, value, units[unit]);
}

static void put_amounts(struct buffer *out, const struct meter *meter, double seconds,
                        const char *suffix, bool with_bytes) {
    static const char *const rows[] = {"rows", "thousand rows", "million rows", "billion rows",
                                       "trillion rows"};
    static const char *const bytes[] = {"B", "KB", "MB", "GB", "TB"};
    put_scaled(out, (double)meter->rows / seconds, rows);
    buffer_puts(out, suffix);
    if (!with_bytes) return;
    buffer_puts(out, ", ");
    put_scaled(out, (double)meter->bytes / seconds, bytes);
    buffer_puts(out, suffix);
}

static void describe(const struct meter *meter, bool with_bytes, struct buffer *out) {
    put_amounts(out, meter, 1, "", with_bytes);
    buffer_puts(out, " (");
    put_amounts(out, meter, (double)(clock_ns() - meter->started_ns + 1) / 1e9, "/s.", with_bytes);
    buffer_put(out, ')');
}

void meter_describe(const struct meter *meter, struct buffer *out) { describe(meter, true, out); }

static void put_bar(struct buffer *out, double share, size_t width) {
    static const char *const eighths[] = {" ", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
    size_t filled = (size_t)(share * (double)width * 8);
    buffer_put(out, ' ');
    for (size_t i = 0; i < width; i++)
        buffer_puts(out, eighths[MIN(filled - MIN(filled, 8 * i), (size_t)8)]);
    buffer_printf(out, " %2.0f%%", MIN(share * 100, 99.0));
}

void meter_draw(struct meter *meter) {
    uint64_t now_ns = clock_ns();
    if (!meter->is_enabled || now_ns < MAX(meter->started_ns, meter->drawn_ns) + INTERVAL_NS)
        return;
    struct winsize window = {0};
    size_t columns =
        !ioctl(STDERR_FILENO, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : USUAL_COLUMNS;
    AUTO(buffer) line = {0};
    buffer_puts(&line, "Progress: ");
    describe(meter, columns > 110, &line);
    line.size = MIN(line.size, columns - 1); // a line that wraps cannot be erased
    size_t room = columns - MIN(columns, line.size + strlen("  99% "));
    if (meter->total && room >= NARROWEST_BAR)
        put_bar(&line, MIN((double)meter->done / (double)meter->total, 1.0),
                MIN(room, (size_t)WIDEST_BAR));
    fprintf(stderr, "\r%s\033[K", buffer_text(&line));
    meter->drawn_ns = now_ns;
    meter->is_drawn = true;
}

void meter_erase(struct meter *meter) {
    if (meter->is_drawn) fputs("\r\033[K", stderr);
    meter->is_drawn = false;
}
