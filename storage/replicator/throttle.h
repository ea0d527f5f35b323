// A limit in bytes per second that several transfers share. Thread-safe.
#pragma once
#include <stdatomic.h>

#include "base/macros.h"

// Zeroed, it limits nothing.
struct throttle {
    _Atomic uint64_t bytes_per_s; // 0 for no limit
    _Atomic uint64_t free_ns;     // when the bytes let through so far are paid for
};

// How many of `wanted` bytes to move next: few enough that each pause is short.
uint64_t throttle_portion(const struct throttle *throttle, uint64_t wanted);
// Sleeps until these bytes are paid for.
void throttle_pay(struct throttle *throttle, uint64_t bytes);
