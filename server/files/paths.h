// The files that SQL may reach: those inside <user_files_path>, wherever links may lead.
#pragma once
#include "base/file.h"
#include "server/context/query.h"

bool path_has_wildcards(const char *pattern);
// The regular files that a pattern with *, ?, **, {a,b} and {1..9} matches, sorted, as absolute
// paths in the query's arena. Without wildcards, the file must exist.
MUST_CHECK int user_files_find(struct query *query, const char *pattern, struct name_list *out,
                               struct error *err);
// The absolute path at which a file may be written. Creates its folder.
MUST_CHECK int user_files_place(struct query *query, const char *path, const char **out,
                                struct error *err);
