// The settings of input and output formats: see base/setting.h.
X(TEXT, format_csv_delimiter, ",", "The character between the fields of CSV.")
