// The settings of input and output formats: see base/setting.h.
X(TEXT, format_csv_delimiter, ",", "The character between the fields of CSV.")
X(TEXT, format_csv_null_representation, "\\N", "How NULL is written in CSV.")
X(TEXT, format_tsv_null_representation, "\\N", "How NULL is written in TabSeparated.")
X(TEXT, date_time_input_format, "unambiguous",
  "03/04/2024 is in April under best_effort, in March under best_effort_us, and else refused.",
  .choices = "unambiguous|basic|best_effort|best_effort_us")
X(TEXT, date_time_output_format, "simple", "How text formats write a time.",
  .choices = "simple|iso|unix_timestamp")
X(BOOL, format_csv_allow_double_quotes, "1", "Double quotes always enclose a field.", .choices = "1")
X(BOOL, format_csv_allow_single_quotes, "0", "Single quotes never enclose a field.", .choices = "0")
X(UINT, input_format_allow_errors_num, "0", "How many bad rows of text may be skipped.")
X(FLOAT, input_format_allow_errors_ratio, "0",
  "Beyond that number, the share of the rows so far that may be bad.")
X(BOOL, input_format_csv_allow_variable_number_of_columns, "0",
  "Whether extra fields of CSV are dropped, and missing ones take their defaults.")
X(BOOL, input_format_csv_detect_header, "1", "Whether a first line of column names is a header.")
X(BOOL, input_format_csv_empty_as_default, "1", "Whether an empty field takes the column's default.")
X(UINT, input_format_csv_skip_first_lines, "0", "The number of lines to skip at the start of CSV.")
X(BOOL, input_format_csv_skip_trailing_empty_lines, "1", "Blank last lines are always ignored.",
  .choices = "1")
X(BOOL, input_format_csv_trim_whitespaces, "1", "Whether spaces around an unquoted string are dropped.")
X(BOOL, input_format_defaults_for_omitted_fields, "1", "Omitted fields take the column's default.",
  .choices = "1")
X(BOOL, input_format_import_nested_json, "0", "Whether {\"n\": {\"a\": 1}} fills the column n.a.")
X(BOOL, input_format_json_read_arrays_as_strings, "1", "A String takes an array.", .choices = "1")
X(BOOL, input_format_json_read_bools_as_numbers, "1", "A number takes true.", .choices = "1")
X(BOOL, input_format_json_read_bools_as_strings, "1", "A String takes true.", .choices = "1")
X(BOOL, input_format_json_read_numbers_as_strings, "1", "A String takes a number.", .choices = "1")
X(BOOL, input_format_json_read_objects_as_strings, "1", "A String takes an object.", .choices = "1")
X(BOOL, input_format_null_as_default, "1",
  "Whether NULL in a column that is not Nullable takes its default, or is an error.")
X(BOOL, input_format_parallel_parsing, "1", "Whether large inputs are parsed on several threads.")
X(BOOL, input_format_skip_unknown_fields, "1",
  "Whether a named field that is not a column is skipped, or is an error.")
X(BOOL, input_format_tsv_allow_variable_number_of_columns, "0",
  "Whether extra fields of TabSeparated are dropped, and missing ones take their defaults.")
X(BOOL, input_format_tsv_crlf_end_of_line, "1", "Lines may always end in CRLF.", .choices = "1")
X(BOOL, input_format_tsv_detect_header, "1", "Whether a first line of column names is a header.")
X(BOOL, input_format_tsv_empty_as_default, "0", "Whether an empty string takes the column's default.")
X(UINT, input_format_tsv_skip_first_lines, "0", "The number of lines to skip at the start of TabSeparated.")
X(BOOL, input_format_tsv_skip_trailing_empty_lines, "1", "Blank last lines are always ignored.",
  .choices = "1")
X(BOOL, input_format_with_names_use_header, "1",
  "Whether a header decides which field is which column, or is skipped.")
X(BOOL, output_format_csv_crlf_end_of_line, "0", "Whether lines of CSV end in CRLF.")
X(BOOL, output_format_json_escape_forward_slashes, "1", "Whether JSON strings escape a slash.")
X(BOOL, output_format_json_quote_64bit_integers, "0", "Whether JSON quotes Int64 and UInt64.")
X(BOOL, output_format_json_quote_denormals, "0", "Whether JSON has \"nan\" and \"inf\", or null.")
X(UINT, output_format_pretty_max_rows, "1000", "The most rows that Pretty and Vertical show.")
X(BOOL, output_format_pretty_row_numbers, "1", "Whether Pretty tables number their rows.")
X(BOOL, output_format_tsv_crlf_end_of_line, "0", "Whether lines of TabSeparated end in CRLF.")
X(BOOL, output_format_write_statistics, "1", "Whether JSON ends with the time taken and rows read.")
X(BOOL, output_format_json_array_of_rows, "0", "Whether JSONEachRow puts its rows in an array.")
X(BOOL, output_format_json_named_tuples_as_objects, "1", "Whether a named tuple is an object.")
X(BOOL, output_format_decimal_trailing_zeros, "0", "Whether a Decimal is written with all the digits of its scale.")
X(BOOL, output_format_json_quote_decimals, "0", "Whether JSON quotes a Decimal.")
X(TEXT, output_format_pretty_color, "auto", "Pretty tables have no colour.", .choices = "auto|0")
X(BOOL, input_format_values_interpret_expressions, "1", "Values may always be expressions.",
  .choices = "1")

// Inference
X(UINT, input_format_max_rows_to_read_for_schema_inference, "250000",
  "The most rows that are sampled to work out the columns.")
X(UINT, input_format_max_bytes_to_read_for_schema_inference, "33554432",
  "About the most bytes that are sampled to work out the columns.")
X(BOOL, input_format_try_infer_dates, "1", "Whether a column may be inferred as a Date.")
X(BOOL, input_format_try_infer_datetimes, "1", "Whether a column may be inferred as a DateTime.")
X(BOOL, input_format_try_infer_integers, "1", "Whether whole numbers are Int64, or Float64.")
X(BOOL, input_format_csv_try_infer_numbers_from_strings, "0", "Whether a quoted number is a number.")
X(TEXT, schema_inference_hints, "", "The types of some columns, as in 'zip String, price Float32'.")
X(TEXT, schema_inference_make_columns_nullable, "3",
  "Inferred columns are Nullable: 0 never, 2 or auto if the sample has a NULL, and else always.",
  .choices = "0|1|2|3|auto")
