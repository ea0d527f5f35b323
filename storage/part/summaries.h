// How a part stores the summaries of one skip index: in pages among its blocks, so that neither
// writing nor reading holds more than a page. The index's annex lists them.
//     page    a frame of strings, one for each of some consecutive blocks
//     annex   for each page, the number of its blocks as a varint, and its extent
#pragma once

#include "storage/part/reader.h"
#include "storage/part/writer.h"

// A zeroed one is empty.
struct summary_writer {
    struct buffer page, annex;
    uint64_t blocks; // in the page
    uint64_t stored_bytes;
};
void summary_writer_cleanup(struct summary_writer *summaries);
MUST_CHECK int summary_writer_add(struct summary_writer *summaries, struct part_writer *part,
                                  struct slice summary, struct error *err);
MUST_CHECK int summary_writer_finish(struct summary_writer *summaries, struct part_writer *part,
                                     struct footer_annex *out, struct error *err);

// Reads forwards fastest. A zeroed one is ready; it notices when it is given another part.
struct summary_reader {
    struct hash128 digest; // of the part, and
    uint64_t hash;         // of the index, that the rest belongs to
    struct buffer annex, page;
    struct cursor pages, summaries; // what is left of each
    uint64_t next_block, page_end;
};
void summary_reader_cleanup(struct summary_reader *summaries);
// `*out` is valid until the next call.
MUST_CHECK int summary_read(struct summary_reader *summaries, struct part_reader *part,
                            const struct footer_annex *annex, size_t block, struct slice *out,
                            struct error *err);
