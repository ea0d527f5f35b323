#!/usr/bin/env bash
# A tour of a local cluster of two shards with two replicas each. `./dev demo` runs it.
set -euo pipefail
ramet=${RAMET:-$(dirname "$(readlink -f "$0")")/../build/ramet}
register=/usr/share/ieee-data/oui.csv
folder=$(mktemp -d)
offset=$((12000 + RANDOM % 100 * 20)) # away from any server on the usual ports
trap '"$ramet" cluster down --dir "$folder" >/dev/null || true; rm -rf "$folder"' EXIT
declare -A ports=([s1r1]=9000 [s1r2]=9001 [s2r1]=9002 [s2r2]=9003)

heading() { printf '\n== %s\n' "$*"; }

ask() { "$ramet" client --port $((ports[$1] + offset)) --query "$2" "${@:3}"; }

show() {
    printf '\n%s> %s\n' "$1" "$2"
    ask "$@" --format PrettyCompact
}

# await SERVER CONDITION: the condition is a query that answers 1 once it holds.
await() {
    for _ in {1..300}; do
        [[ $(ask "$1" "$2") == 1 ]] && return
        sleep 0.1
    done
    echo "Gave up waiting on $1 for: $2" >&2
    return 1
}

# insert_some SERVER LABEL: twenty small inserts, each a part on the server's shard.
insert_some() {
    echo "($1 takes 20 inserts of one row each)"
    for i in {1..20}; do
        echo "INSERT INTO makers VALUES ('demo', '$2-$i', 'Example', '');"
    done | "$ramet" client --port $((ports[$1] + offset))
}

settled="SELECT count() = 0 FROM clusterAllReplicas(main, system.replication_queue)"

heading "ZooKeeper, and two shards of two replicas"
"$ramet" cluster up --shards 2 --replicas 2 --dir "$folder" --port-offset $offset --quiet
show s1r1 "CREATE TABLE makers ON CLUSTER main
    (Registry LowCardinality(String), Assignment String, \`Organization Name\` String, \`Organization Address\` String)
    ENGINE = ReplicatedMergeTree ORDER BY Assignment"
show s1r1 "CREATE TABLE all_makers ON CLUSTER main AS makers
    ENGINE = Distributed(main, default, makers, cityHash64(Assignment))" --distributed_ddl_output_mode none

heading "The second replicas never merge: they download what the first ones merged"
show s1r2 "ALTER TABLE makers MODIFY SETTING always_fetch_merged_part = 1"
show s2r2 "ALTER TABLE makers MODIFY SETTING always_fetch_merged_part = 1"

heading "The IEEE's register of network card makers, $register, in inserts of 1,000 rows"
show s1r1 "INSERT INTO all_makers FORMAT CSVWithNames" --distributed_foreground_insert 1 \
    --max_insert_block_size 1000 --min_insert_block_size_rows 1000 <"$register"
await s1r1 "SELECT max(parts) <= 10 FROM (SELECT hostName(), count() AS parts
    FROM clusterAllReplicas(main, system.parts) WHERE active AND table = 'makers' GROUP BY 1)"
await s1r1 "$settled"
show s1r1 "SELECT shardNum() AS shard, count() AS rows FROM all_makers GROUP BY shard ORDER BY shard"
show s2r2 "SELECT \`Organization Name\` AS maker, count() AS blocks FROM all_makers
    GROUP BY maker ORDER BY blocks DESC LIMIT 5"

heading "Who merged, and who downloaded"
ask s1r1 "SYSTEM FLUSH LOGS ON CLUSTER main" >/dev/null
show s1r1 "SELECT hostName() AS replica, countIf(event_type = 'MergeParts') AS merged,
    countIf(event_type = 'DownloadPart' AND NOT endsWith(part_name, '_0')) AS downloaded_merged
    FROM clusterAllReplicas(main, system.part_log) WHERE table = 'makers' GROUP BY replica ORDER BY replica"

heading "A mistake: both replicas of shard 1 become fetch-only, so nobody may merge"
show s1r1 "ALTER TABLE makers MODIFY SETTING always_fetch_merged_part = 1"
insert_some s1r1 stalled
await s1r1 "SELECT count() > 0 FROM system.warnings"
show s1r1 "SELECT type, new_part_name, num_tries, postpone_reason FROM system.replication_queue
    WHERE type = 'MERGE_PARTS' LIMIT 1 FORMAT Vertical"
show s1r1 "SELECT message FROM system.warnings FORMAT Vertical"

heading "One ALTER cures it"
show s1r1 "ALTER TABLE makers RESET SETTING always_fetch_merged_part"
await s1r1 "$settled"
show s1r1 "SELECT count() AS waiting FROM clusterAllReplicas(main, system.replication_queue)"

heading "Shard 2's leader is killed"
leader=$(ask s2r1 "SELECT if(is_leader, 's2r1', 's2r2') FROM system.replicas")
survivor=$([[ $leader == s2r1 ]] && echo s2r2 || echo s2r1)
show s2r2 "ALTER TABLE makers RESET SETTING always_fetch_merged_part"
printf '\n$ kill -9 (the process of %s)\n' "$leader"
kill -9 "$(<"$folder/$leader/pid")"
killed_at=$(ask "$survivor" "SELECT toString(now64(6))")
insert_some "$survivor" after
merged_since="FROM system.part_log WHERE table = 'makers' AND event_type = 'MergeParts'
    AND event_time_microseconds > '$killed_at'"
await "$survivor" "SYSTEM FLUSH LOGS; SELECT count() > 0 $merged_since"
show "$survivor" "SELECT replica_name, is_leader, active_replicas, total_replicas FROM system.replicas"
show "$survivor" "SELECT part_name, length(merged_from) AS sources $merged_since"
show s1r1 "SELECT count() AS rows, countIf(Assignment LIKE 'after-%') AS written_since FROM all_makers"

heading "Start a cluster of your own"
cat <<'END'

    build/ramet cluster up --shards 2 --replicas 2
    build/ramet client
    build/ramet cluster down
END
