#include "storage/replicator/throttle.h"

#include "base/clock.h"

enum { PORTIONS_PER_S = 20 };

uint64_t throttle_portion(const struct throttle *throttle, uint64_t wanted) {
    uint64_t rate = throttle->bytes_per_s;
    return rate ? MIN(wanted, rate / PORTIONS_PER_S + 1) : wanted;
}

void throttle_pay(struct throttle *throttle, uint64_t bytes) {
    uint64_t rate = throttle->bytes_per_s;
    if (!rate) return;
    uint64_t cost_ns = (uint64_t)((double)bytes / (double)rate * 1e9);
    uint64_t now_ns = clock_ns(), free_ns = throttle->free_ns, paid_ns;
    do paid_ns = MAX(free_ns, now_ns) + cost_ns;
    while (!atomic_compare_exchange_weak(&throttle->free_ns, &free_ns, paid_ns));
    sleep_ms((paid_ns - now_ns) / 1000000);
}
