// A writer tells its peers of each node that ZooKeeper has stored for it, so a busy table costs
// ZooKeeper no reads. A notice may be lost, late or out of order, and may even be older than a
// rollback of ZooKeeper. So it is applied only if all this holds, and is otherwise a hint to read:
//     it is the next node, and the node before it is the one that this replica has applied
//     it names the is_active that this replica wrote when it last verified the log
#include "storage/replication/machine.h"

enum { MAX_NOTICE_BYTES = 16 << 10 };

void notices_send(struct replica *replica, struct slice bytes) {
    struct log_notice notice = {replica->state.next, replica->state.last.hash,
                                .bytes = bytes.size <= MAX_NOTICE_BYTES ? bytes : SLICE("", 0)};
    EACH_SLOT (peer, replica->joined ? machine_others(replica) : 0) {
        notice.present_since_ms = replica->peers[peer].mtime_ms;
        replica->host->notify(replica->host, peers_contact(replica, peer), &notice);
    }
}

void notices_take(struct replica *replica, const struct log_notice *notice) {
    int order = log_position_compare(notice->position, replica->state.next);
    if (replica->stage != STAGE_ONLINE || order < 0) return;
    if (order == 0 && notice->bytes.size && notice->previous_hash == replica->state.last.hash &&
        notice->present_since_ms == replica->peers[replica->slot].mtime_ms)
        reader_hear(replica, notice->position, notice->bytes);
    else
        replica->reader.quiet_until_ms = 0;
}
