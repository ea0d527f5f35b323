// The client's own files: INTO OUTFILE, FROM INFILE and standard input.
#pragma once
#include "base/file.h"
#include "compute/formats/format.h"
#include "server/wire/coded_file.h"
#include "sql/statement.h"

// Unless it is finished, the file is left as it was before. A zeroed one is closed.
struct outfile {
    struct coded_output coded;
    const char *path, *draft_path; // the latter is NULL if it writes in place
    const char *format;            // that its name stands for, or NULL
    int64_t appends_at;            // or -1
};

MUST_CHECK int outfile_open(struct outfile *self, const struct client_file *clause,
                            struct arena *arena, struct error *err);
MUST_CHECK int outfile_finish(struct outfile *self, struct error *err);
void outfile_cleanup(struct outfile *self);

// The rows of some files, one after the other.
struct infiles {
    struct name_list paths; // "-" is standard input
    const char *format;     // "" to tell it by each name
    const char *compression;
    uint64_t bytes, bytes_done; // as stored; the former is 0 if it is not known

    size_t opened;
    uint64_t bytes_before;
    struct coded_input current;
    struct format_reader *reader;
};

// `pattern` may have a shell's wildcards and braces.
MUST_CHECK int infiles_find(struct infiles *self, const char *pattern, struct arena *arena,
                            struct error *err);
// `out->block` is NULL after the last rows. `options` are the same each time.
MUST_CHECK int infiles_read(struct infiles *self, const struct read_options *options,
                            struct parsed_block *out, struct error *err);
void infiles_cleanup(struct infiles *self);
