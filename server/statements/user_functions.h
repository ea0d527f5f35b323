// The functions that CREATE FUNCTION defines. Thread-safe.
#pragma once
#include "server/context/query.h"

struct user_function_text {
    const char *name, *statement;
};

struct user_function_texts {
    struct user_function_text *items;
    size_t count, capacity;
};

struct user_function_texts user_functions_list(struct arena *arena);
