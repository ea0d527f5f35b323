// The log says who is a member; is_active says who is present, and with which policy. The election
// needs no nodes of its own: the leader is the member that may lead and has been present longest.
// Replicas may disagree about that for a moment. It is harmless, because the state refuses a plan
// that conflicts with another.
#include "storage/replication/machine.h"

void peers_read(struct replica *replica, uint64_t slots) {
    EACH_SLOT (slot, slots & replica->state.registered) {
        struct node_path path =
            layout_presence(machine_layout(replica), replica->state.members[slot].name);
        machine_read(replica, FOR_NOTHING, NO_DETAIL, KEEPER_EXISTS, path, true);
        machine_read(replica, FOR_PEER, (struct keeper_ticket){.index = slot}, KEEPER_GET, path,
                     false);
    }
}

void peers_on_change(struct replica *replica, const char *path) {
    struct slice rest = slice_of(path), name = slice_split(&rest, '/');
    if (replica->stage < STAGE_JOINING) return;
    EACH_SLOT (slot, replica->state.registered) {
        if (slice_is(name, replica->state.members[slot].name)) peers_read(replica, slot_bit(slot));
    }
}

void peers_on_reply(struct replica *replica, size_t slot, const struct keeper_reply *reply) {
    struct peer *peer = &replica->peers[slot];
    struct error ignored;
    presence_cleanup(&peer->presence);
    if (reply->code == KEEPER_OK &&
        (presence_decode(reply->data, &peer->presence, &ignored) || !peer->presence.address))
        presence_cleanup(&peer->presence);
    peer->known = true;
    peer->czxid = reply->stat.czxid;
    peer->mtime_ms = reply->stat.mtime_ms;
    peers_update(replica);
    if (slot == replica->slot && reply->code == KEEPER_NO_NODE) {
        replica->claimed = 0; // someone has removed it
        session_restart(replica, reply->code);
    }
}

void peers_update(struct replica *replica) {
    replica->active = 0;
    EACH_SLOT (slot, replica->state.registered) {
        const struct peer *peer = &replica->peers[slot];
        uint64_t incarnation = replica->state.members[slot].incarnation;
        if (peer->known && incarnation && peer->presence.incarnation == incarnation)
            replica->active |= slot_bit(slot);
    }
    tasks_retry_fetches(replica);
    state_touch_all(&replica->state);
}

bool peers_are_known(const struct replica *replica) {
    EACH_SLOT (slot, replica->state.registered) {
        if (!replica->peers[slot].known) return false;
    }
    return replica->active & slot_bit(replica->slot);
}

size_t peers_oldest(const struct replica *replica, uint64_t slots) {
    size_t oldest = NO_SLOT;
    EACH_SLOT (slot, slots) {
        if (oldest == NO_SLOT || replica->peers[slot].czxid < replica->peers[oldest].czxid)
            oldest = slot;
    }
    return oldest;
}

// This replica's own settings count at once, before they return from ZooKeeper.
const struct merge_policy *peers_policy(const struct replica *replica, size_t slot) {
    return slot == replica->slot ? &replica->settings.policy
                                 : &replica->peers[slot].presence.policy;
}

struct contact peers_contact(const struct replica *replica, size_t slot) {
    const struct member *member = &replica->state.members[slot];
    return (struct contact){member->name, replica->peers[slot].presence.address,
                            member->incarnation};
}

size_t peers_leader(const struct replica *replica) {
    uint64_t willing = 0;
    EACH_SLOT (slot, replica->active) {
        if (peers_policy(replica, slot)->may_lead) willing |= slot_bit(slot);
    }
    return peers_oldest(replica, willing);
}

uint64_t peers_mergers(const struct replica *replica) {
    uint64_t mergers = 0;
    EACH_SLOT (slot, replica->active) {
        const struct merge_policy *policy = peers_policy(replica, slot);
        if (!policy->fetch_only && !policy->merges_stopped) mergers |= slot_bit(slot);
    }
    return mergers;
}

void peers_print(const struct replica *replica, uint64_t slots, struct buffer *out) {
    const char *separator = "";
    EACH_SLOT (slot, slots & replica->state.registered) {
        buffer_printf(out, "%s%s", separator, replica->state.members[slot].name);
        separator = ", ";
    }
}
