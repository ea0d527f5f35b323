#include "storage/catalog/reserve.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"

enum { PIECE_BYTES = 128 << 10, RESERVE_BYTES = 16 * PIECE_BYTES };

int reserve_open(const char *path, struct reserve *out, struct error *err) {
    *out = (struct reserve){0};
    TRY(file_open(path, O_RDWR | O_CREAT, &out->fd, err));
    reserve_refill(out);
    return 0;
}

void reserve_close(struct reserve *reserve) { fd_cleanup(&reserve->fd); }

void reserve_refill(struct reserve *reserve) {
    while (reserve->size < RESERVE_BYTES &&
           posix_fallocate(reserve->fd, (off_t)reserve->size, PIECE_BYTES) == 0)
        reserve->size += PIECE_BYTES;
}

bool reserve_release_some(struct reserve *reserve) {
    if (!reserve->size) return false;
    reserve->size -= PIECE_BYTES;
    return ftruncate(reserve->fd, (off_t)reserve->size) == 0;
}
