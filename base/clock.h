// Time. Deadlines and durations use the monotonic clock; only what is shown uses the wall clock.
#pragma once
#include "base/macros.h"

uint64_t clock_ns(void);
static inline uint64_t clock_ms(void) { return clock_ns() / 1000000; }
// Since the Unix epoch.
uint64_t wall_clock_us(void);
static inline uint32_t wall_clock_s(void) { return wall_clock_us() / 1000000; }
void sleep_ms(uint64_t duration_ms);
