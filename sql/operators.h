// The infix operators, for the parser and the printer.
#pragma once
#include "base/macros.h"

// From the loosest binding to the tightest.
enum precedence {
    PRECEDENCE_TERNARY,
    PRECEDENCE_OR,
    PRECEDENCE_AND,
    PRECEDENCE_NOT,
    PRECEDENCE_IS_NULL,
    PRECEDENCE_BETWEEN,
    PRECEDENCE_COMPARISON,
    PRECEDENCE_CONCAT,
    PRECEDENCE_SUM,
    PRECEDENCE_PRODUCT,
    PRECEDENCE_NEGATE,
};

struct infix {
    const char *spelling, *function;
    enum precedence precedence;
    bool chains; // `a AND b AND c` is one call
};

// A function's usual spelling comes first. Ends with a NULL spelling.
extern const struct infix infix_operators[];
