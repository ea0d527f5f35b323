// Clients and faults at random, and then calm, in which the replicas must converge.
#pragma once
#include "tests/simulation/sim.h"

// Runs one on a simulation whose nodes have not started.
void storm_run(struct sim *sim);
