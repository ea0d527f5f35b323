# Prometheus alerts for ramet. Name this file under rule_files, and the scrape job "ramet".
# system.findings on the instance names the table, and gives the statement that cures it.
groups:
  - name: ramet
    rules:
      - alert: RametDown
        expr: up{job="ramet"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: RametReplicaReadOnly
        expr: ClickHouseMetrics_ReadonlyReplica > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has read-only replicas."
      - alert: RametReplicaLags
        expr: ClickHouseAsyncMetrics_ReplicasMaxAbsoluteDelay > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is more than five minutes behind."
      - alert: RametNobodyMayMerge
        expr: ClickHouseAsyncMetrics_ReplicasWithoutMerger > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has tables that no active replica may merge."
      - alert: RametHolderOffline
        expr: ClickHouseAsyncMetrics_ReplicasPartsOnOfflineHolders > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lacks parts that only an offline replica has."
      - alert: RametPartsLost
        expr: delta(ClickHouseAsyncMetrics_ReplicasLostParts[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has given up parts that no replica had."
      - alert: RametTooManyParts
        expr: ClickHouseAsyncMetrics_MaxPartCountForPartition >= 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a partition of {{ $value }} parts."
      - alert: RametInsertsRejected
        expr: increase(ClickHouseProfileEvents_RejectedInserts[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses inserts for too many parts."
      - alert: RametBatchSetAside
        expr: ClickHouseMetrics_BrokenDistributedFilesToInsert > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} holds batches that a shard rejected."
      - alert: RametSendQueueStuck
        expr: min_over_time(ClickHouseMetrics_DistributedFilesToInsert[15m]) > 100
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver its inserts to the shards."
      - alert: RametDiskNearlyFull
        expr: >-
          ClickHouseAsyncMetrics_FilesystemMainPathAvailableBytes
          / ClickHouseAsyncMetrics_FilesystemMainPathTotalBytes < 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has less than a tenth of its disk free."
      - alert: RametMemoryNearlyFull
        expr: ClickHouseMetrics_MemoryTracking / (ClickHouseAsyncMetrics_MemoryLimit > 0) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to its memory limit."
