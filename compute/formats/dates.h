// The settings that decide how dates and times are read and written.
#pragma once
#include "compute/column/text.h"
#include "compute/formats/format.h"

// For a date or time that the usual parser has refused with `result`: reads it as
// date_time_input_format allows, or fails.
MUST_CHECK int parse_unusual_time(struct column *column, struct slice text,
                                  enum parse_result result, const struct format_settings *settings,
                                  struct error *err);
// The block with its times as strings, under date_time_output_format.
MUST_CHECK int block_restyle_times(const struct block *block,
                                   const struct format_settings *settings, struct block **out,
                                   struct error *err);
