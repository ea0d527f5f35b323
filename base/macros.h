// The few macros that every file uses: scope-exit clean-up, assertions and small arithmetic.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// clang-format off
#define CONCAT_(a, b) a##b
#define CONCAT(a, b) CONCAT_(a, b)
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define UNUSED __attribute__((unused))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define LIKELY(x) __builtin_expect(!!(x), 1)
#define UNLIKELY(x) __builtin_expect(!!(x), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)(void *)((char *)(pointer) - offsetof(type, member)))

#define PICK_(a, b, op, x, y) ({ __auto_type x = (a); __auto_type y = (b); x op y ? x : y; })
#undef MIN
#undef MAX
#define MIN(a, b) PICK_(a, b, <, CONCAT(left_, __COUNTER__), CONCAT(right_, __COUNTER__))
#define MAX(a, b) PICK_(a, b, >, CONCAT(left_, __COUNTER__), CONCAT(right_, __COUNTER__))
#define SWAP(a, b) do { __auto_type swapped_ = (a); (a) = (b); (b) = swapped_; } while (0)
// -1, 0 or 1.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// Calls `<type>_cleanup(&variable)` when the scope ends. Always initialise the variable.
#define AUTO(type) __attribute__((cleanup(type##_cleanup), unused)) struct type
// Takes a pointer out of an AUTO variable or a field.
#define MOVE(p) ({ __typeof__(p) moved_ = (p); (p) = NULL; moved_; })
// Defines the clean-up for `AUTO(type) *pointer`.
#define DEFINE_CLEANUP(type, release) \
    UNUSED static inline void type##_cleanup(struct type **p) { if (*p) release(*p); }

// For our own bugs only; stays on in release builds.
#define ASSERT(x) (LIKELY(x) ? (void)0 : assertion_failed(#x, __FILE__, __LINE__))
#define UNREACHABLE() assertion_failed("unreachable", __FILE__, __LINE__)
#ifdef RAMET_DEBUG
#define DEBUG_ASSERT(x) ASSERT(x)
#else
#define DEBUG_ASSERT(x) ((void)sizeof(!(x)))
#endif

// Compiles a kernel once per instruction set; the loader picks one.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define CPU_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define CPU_CLONES
#endif
// clang-format on

_Noreturn void assertion_failed(const char *condition, const char *file, int line);
