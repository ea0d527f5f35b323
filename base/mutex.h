// Ranked mutexes and condition variables. Debug builds assert that a thread only climbs the ranks.
#pragma once
#include <pthread.h>

#include "base/macros.h"

// The whole lock order, outermost first.
enum lock_rank {
    LOCK_RELOAD,    // one reading of the configuration
    LOCK_DDL,       // one statement that changes the catalog
    LOCK_STREAM,    // a query stream that lanes share
    LOCK_DATABASES, // the names of databases and tables
    LOCK_TABLE,
    LOCK_PARTS,
    LOCK_SQLITE,
    LOCK_KEEPER,  // the ZooKeeper session
    LOCK_MAILBOX, // queues between threads
    LOCK_LEAF,    // nothing but logging happens under it
    LOCK_LOG,
};

struct mutex {
    pthread_mutex_t handle;
    enum lock_rank rank;
};

#define MUTEX_INIT(rank) ((struct mutex){PTHREAD_MUTEX_INITIALIZER, rank})
#define STATIC_MUTEX(name, rank) static struct mutex name = {PTHREAD_MUTEX_INITIALIZER, rank}
struct mutex *mutex_lock(struct mutex *mutex);
void mutex_unlock(struct mutex *mutex);
DEFINE_CLEANUP(mutex, mutex_unlock)
#define LOCK(m) AUTO(mutex) *CONCAT(held_, __LINE__) = mutex_lock(m) // until the scope ends

// A zeroed condition is ready for use. Neither it nor a mutex needs destroying.
struct condition {
    pthread_cond_t handle;
};

void condition_wait(struct condition *condition, struct mutex *mutex);
// False once `deadline_ms`, on the clock of `clock_ms`, has passed.
bool condition_wait_until(struct condition *condition, struct mutex *mutex, uint64_t deadline_ms);
void condition_signal(struct condition *condition);
void condition_broadcast(struct condition *condition);
