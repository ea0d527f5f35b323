// What stands in for a table that could not be opened when the server started. It keeps the table's
// name, definition and data, and can only be shown, renamed and dropped.
#pragma once
#include "server/context/engine.h"

// With one reference.
struct engine_table *unopened_create(const struct table_spec *spec, const struct error *cause);
// Why the table could not be opened; NULL if it is open.
const struct error *unopened_cause(const struct engine_table *table);
