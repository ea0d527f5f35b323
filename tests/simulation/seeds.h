// Which seeds a random test runs, and whether they reached every rare path.
#pragma once
#include "base/macros.h"

struct rare_path {
    const char *name;
    uint64_t count;
};

enum { MAX_RARE_PATHS = 32 };

// Runs one seed, and fills in the paths, always the same ones in the same order.
typedef void seed_fn(uint64_t seed, struct rare_path paths[MAX_RARE_PATHS]);
// Runs RAMET_SEED_COUNT seeds from RAMET_SEED_FIRST on, or else 2,000 from 1.
void run_seeds(seed_fn *run);
