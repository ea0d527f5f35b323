// Includes the file TEMPLATE once for each plain number, or each integer if INTEGERS_ONLY is
// defined. T is the C type, TYPED(name) is name_uint8 and so on, and floats define IS_FLOAT.
// clang-format off
#define T uint8_t
#define TYPED(name) name##_uint8
#include TEMPLATE
#undef T
#undef TYPED
#define T uint16_t
#define TYPED(name) name##_uint16
#include TEMPLATE
#undef T
#undef TYPED
#define T uint32_t
#define TYPED(name) name##_uint32
#include TEMPLATE
#undef T
#undef TYPED
#define T uint64_t
#define TYPED(name) name##_uint64
#include TEMPLATE
#undef T
#undef TYPED
#define T int8_t
#define TYPED(name) name##_int8
#include TEMPLATE
#undef T
#undef TYPED
#define T int16_t
#define TYPED(name) name##_int16
#include TEMPLATE
#undef T
#undef TYPED
#define T int32_t
#define TYPED(name) name##_int32
#include TEMPLATE
#undef T
#undef TYPED
#define T int64_t
#define TYPED(name) name##_int64
#include TEMPLATE
#undef T
#undef TYPED
#ifndef INTEGERS_ONLY
#define IS_FLOAT
#define T float
#define TYPED(name) name##_float32
#include TEMPLATE
#undef T
#undef TYPED
#define T double
#define TYPED(name) name##_float64
#include TEMPLATE
#undef T
#undef TYPED
#undef IS_FLOAT
#endif
#undef INTEGERS_ONLY
#undef TEMPLATE
