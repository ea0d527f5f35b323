#include "storage/part/summaries.h"

#include "storage/encoding/frame.h"

enum { PAGE_BYTES = 64 << 10 };

void summary_writer_cleanup(struct summary_writer *summaries) {
    buffer_cleanup(&summaries->page);
    buffer_cleanup(&summaries->annex);
}

static int write_page(struct summary_writer *summaries, struct part_writer *part,
                      struct error *err) {
    AUTO(buffer) frame = {0};
    struct extent extent;
    TRY(frame_write(buffer_slice(&summaries->page), &(struct codec){0}, &frame, err));
    TRY(part_writer_append(part, &frame, &extent, err));
    buffer_put_varint(&summaries->annex, summaries->blocks);
    extent_print(extent, &summaries->annex);
    summaries->stored_bytes += frame.size;
    summaries->page.size = summaries->blocks = 0;
    return 0;
}

int summary_writer_add(struct summary_writer *summaries, struct part_writer *part,
                       struct slice summary, struct error *err) {
    buffer_put_string(&summaries->page, summary);
    summaries->blocks++;
    return summaries->page.size >= PAGE_BYTES ? write_page(summaries, part, err) : 0;
}

int summary_writer_finish(struct summary_writer *summaries, struct part_writer *part,
                          struct footer_annex *out, struct error *err) {
    if (summaries->blocks) TRY(write_page(summaries, part, err));
    out->stored_bytes = summaries->stored_bytes + summaries->annex.size;
    return part_writer_append(part, &summaries->annex, &out->extent, err);
}

void summary_reader_cleanup(struct summary_reader *summaries) {
    buffer_cleanup(&summaries->annex);
    buffer_cleanup(&summaries->page);
    *summaries = (struct summary_reader){0};
}

static int restart(struct summary_reader *summaries, struct part_reader *part,
                   const struct footer_annex *annex, struct error *err) {
    summary_reader_cleanup(summaries);
    TRY(part_reader_extent(part, annex->extent, &summaries->annex, err));
    summaries->pages = cursor_of(buffer_slice(&summaries->annex));
    summaries->digest = part->part->digest;
    summaries->hash = annex->hash;
    return 0;
}

static int turn_to(struct summary_reader *summaries, struct part_reader *part, size_t block,
                   struct error *err) {
    struct extent extent = {0};
    while (summaries->page_end <= block && !summaries->pages.failed) {
        summaries->next_block = summaries->page_end;
        summaries->page_end += cursor_varint(&summaries->pages);
        extent = extent_parse(&summaries->pages);
    }
    if (summaries->pages.failed) return FAIL_MALFORMED(err);
    AUTO(buffer) frame = {0};
    TRY(part_reader_extent(part, extent, &frame, err));
    struct cursor in = cursor_of(buffer_slice(&frame));
    summaries->page.size = 0;
    TRY(frame_read(&in, &summaries->page, err));
    summaries->summaries = cursor_of(buffer_slice(&summaries->page));
    return 0;
}

int summary_read(struct summary_reader *summaries, struct part_reader *part,
                 const struct footer_annex *annex, size_t block, struct slice *out,
                 struct error *err) {
    if (summaries->hash != annex->hash || !hash128_equal(summaries->digest, part->part->digest) ||
        block < summaries->next_block)
        TRY(restart(summaries, part, annex, err));
    if (block >= summaries->page_end) TRY(turn_to(summaries, part, block, err));
    for (; summaries->next_block <= block; summaries->next_block++)
        *out = cursor_string(&summaries->summaries);
    return summaries->summaries.failed ? FAIL_MALFORMED(err) : 0;
}
