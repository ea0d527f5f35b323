// Which elements of the configuration ramet knows.
#pragma once
#include "server/config/config.h"

// Fails, with the file and the line, for a bad value that would only be read once it is needed.
MUST_CHECK int config_check_values(const struct config *config, struct error *err);
// Appends a sentence for each element that has no effect although its writer must expect one: a
// misspelt name, or something of ClickHouse's that ramet lacks and that is no mere tuning.
void config_list_unknown(const struct config *config, struct arena *arena, struct name_list *out);
