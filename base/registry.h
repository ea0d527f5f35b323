// Lets a function, format or system table register itself where it is defined:
//     REGISTER(function, bit_not) = {.name = "bitNot", ...};
// The entry is a pointer in a linker section. The file that owns the kind walks the section.
#pragma once
#include "base/macros.h"

// clang-format off
#define REGISTER(kind, id)                                                                         \
    static const struct kind kind##_##id;                                                          \
    static const struct kind *const entry_##kind##_##id                                            \
        __attribute__((used, section("ramet_" #kind))) = &kind##_##id;                             \
    static const struct kind kind##_##id
#define DECLARE_REGISTRY(kind)                                                                     \
    extern const struct kind *const __start_ramet_##kind[], *const __stop_ramet_##kind[]
#define REGISTRY_COUNT(kind) ((size_t)(__stop_ramet_##kind - __start_ramet_##kind))
#define REGISTRY_AT(kind, index) (__start_ramet_##kind[index])
// clang-format on
