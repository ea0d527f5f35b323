// What the Tab key may put at the end of a statement.
#pragma once
#include "base/file.h"
#include "server/cli/terminal.h"

// A zeroed one is ready. It asks the server on first use, and again once the tables may have
// changed.
struct completer {
    struct block *words;
    uint64_t changes; // the terminal's, when it last asked
};

void completer_cleanup(struct completer *completer);
// The words, sorted and as SQL writes them, that may stand for the last `*typed` bytes before
// `cursor`.
struct name_list completer_suggest(struct completer *completer, struct terminal *terminal,
                                   struct slice statement, size_t cursor, size_t *typed,
                                   struct arena *arena);
