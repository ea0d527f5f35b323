// A file that only holds disk space. Recording a DROP takes room too, and on a full disk that room
// comes from here. One thread uses it at a time.
#pragma once
#include "base/error.h"

struct reserve {
    int fd;
    uint64_t size;
};

// Fills it too, if there is room.
MUST_CHECK int reserve_open(const char *path, struct reserve *out, struct error *err);
void reserve_close(struct reserve *reserve);
// Takes back what was released, as far as there is room. A full reserve costs nothing.
void reserve_refill(struct reserve *reserve);
// Gives the disk a piece of it. False if nothing is left.
bool reserve_release_some(struct reserve *reserve);
