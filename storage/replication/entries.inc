// The kinds of log entry, which are stored by these names. Each comment lists the fields of
// `struct entry` that the kind uses.
X(JOIN) // disk, resets; incarnation, which it ends. Begins the batch's incarnation
X(LEAVE) // replica, incarnation
X(RESET) // token, of the statement; text, the new schema; window
// Of a restored replica, before it joins. disk; and one of: parts; a partition that was dropped
// below block `cites`; or a token, with the parts that it made.
// Or a hole, by its name; a schema, as text and version; or mutation number `cites`, with its
// commands, its time as `seen`, and its blocks as parts.
X(ADOPT)
X(GET_PART) // parts, by partition and id; token; copies; pushed; version
X(ATTACH_PART) // parts, likewise; token, of the statement; version
X(REPLACE_RANGE) // the same, in place of all that `partition` has
X(MERGE_PARTS) // name; parts, the sources; replica, the merger; reason; and in the last
// round of an OPTIMIZE, cites, cleanup and text as that has them
X(MUTATE_PART) // name; parts, the one source; replica, the merger
X(PART_READY) // name, cites; parts, the one result, which may have no rows
X(FAILED) // name, cites; text and code, the error
X(REASSIGN) // name, cites; replica, the new merger
X(CANCEL) // name, cites
X(OPTIMIZE) // partition, or none for all; rewrites, cleanup; text, to deduplicate by
// The token of these is that of an ON CLUSTER statement, if there is one.
X(DROP_RANGE) // partition, or none for all; detaches; cites, the first block to stay, or 0
X(DROP_PART) // name; detaches
X(MOVE_RANGE) // partition; text, the path of the table that it is to go to, or none to stay
X(ALTER_METADATA) // text, the new schema; version, seen, guard; maybe a mutation too
X(MUTATION) // commands, shown; partition, or none for all; version
X(KILL_MUTATION) // cites, its number
X(PART_MISSING) // name, cites
X(HAVE) // name, cites; parts, what the writer holds within it
X(BARRIER) // changes nothing: its writer learns where the log ended
