#include "tests/simulation/seeds.h"

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/slice.h"

enum { DEFAULT_SEEDS = 2000 };

static uint64_t running_seed;

// Whatever fails, a check or an assertion inside a machine, ends the process through a signal.
static void name_the_seed(int number) {
    dprintf(2, "The seed is %llu\n", (unsigned long long)running_seed); // NOLINT: it ends anyway
    signal(number, SIG_DFL);
    raise(number);
}

static uint64_t number_from_environment(const char *name, uint64_t fallback) {
    const char *text = getenv(name); // NOLINT(concurrency-mt-unsafe): nothing sets it
    uint64_t value = fallback;
    cr_assert(!text || slice_to_u64(slice_of(text), &value), "%s is not a number", name);
    return value;
}

void run_seeds(seed_fn *run) {
    uint64_t first = number_from_environment("RAMET_SEED_FIRST", 1);
    uint64_t count = number_from_environment("RAMET_SEED_COUNT", DEFAULT_SEEDS);
    struct rare_path paths[MAX_RARE_PATHS] = {0};
    uint64_t totals[MAX_RARE_PATHS] = {0};
    signal(SIGABRT, name_the_seed);
    signal(SIGSEGV, name_the_seed);
    for (running_seed = first; running_seed < first + count; running_seed++) {
        run(running_seed, paths);
        for (size_t i = 0; i < MAX_RARE_PATHS; i++) totals[i] += paths[i].count;
    }
    for (size_t i = 0; i < MAX_RARE_PATHS && paths[i].name; i++) {
        cr_log_info("%llu times: %s", (unsigned long long)totals[i], paths[i].name);
        cr_expect(totals[i] || count < DEFAULT_SEEDS, "No seed had %s", paths[i].name);
    }
}
