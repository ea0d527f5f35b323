#include "base/mutex.h"

#include <errno.h>

#ifdef RAMET_DEBUG
static _Thread_local unsigned held_ranks;
static void note_locked(enum lock_rank rank) {
    ASSERT(held_ranks >> rank == 0);
    held_ranks |= 1U << rank;
}
static void note_unlocked(enum lock_rank rank) { held_ranks &= ~(1U << rank); }
#else
static void note_locked(UNUSED enum lock_rank rank) {}
static void note_unlocked(UNUSED enum lock_rank rank) {}
#endif

struct mutex *mutex_lock(struct mutex *mutex) {
    note_locked(mutex->rank);
    pthread_mutex_lock(&mutex->handle);
    return mutex;
}

void mutex_unlock(struct mutex *mutex) {
    note_unlocked(mutex->rank);
    pthread_mutex_unlock(&mutex->handle);
}

void condition_wait(struct condition *condition, struct mutex *mutex) {
    pthread_cond_wait(&condition->handle, &mutex->handle);
}

bool condition_wait_until(struct condition *condition, struct mutex *mutex, uint64_t deadline_ms) {
    struct timespec deadline = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    return pthread_cond_clockwait(&condition->handle, &mutex->handle, CLOCK_MONOTONIC, &deadline) !=
           ETIMEDOUT;
}

void condition_signal(struct condition *condition) { pthread_cond_signal(&condition->handle); }
void condition_broadcast(struct condition *condition) {
    pthread_cond_broadcast(&condition->handle);
}
