# Prometheus's rules for export and the recorder: add this file to rule_files.
# Bounds of buckets double, so each threshold of a quantile is one of them.
groups:
  - name: bpflight-faults
    rules:
      - alert: BpflightIncidentRecorded
        expr: increase(bpflight_recorder_snapshots_total{kind!="signal"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The recorder on {{ $labels.instance }} saved a snapshot of {{ $labels.kind }}.
          command: bpflight report /var/lib/bpflight

      - alert: BpflightLongCPUWaits
        # A service that seldom runs has no meaningful 99th percentile.
        expr: |
          histogram_quantile(0.99, sum without (cgroup, container) (rate(bpflight_runqlat_seconds_bucket[5m]))) > 0.065536
          and sum without (cgroup, container) (rate(bpflight_runqlat_seconds_count[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One in a hundred waits for a CPU on {{ $labels.instance }} is over 65 ms.
          command: bpflight runqslower --origin

      - alert: BpflightCPUThrottled
        expr: sum without (cgroup, container, limited_by) (rate(bpflight_cputhrottle_throttled_seconds_total[5m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A CPU quota on {{ $labels.instance }} holds threads back for {{ printf "%.2f" $value }} s of each second.
          command: bpflight cputhrottle --origin 10 1

      - alert: BpflightSlowDisk
        expr: |
          histogram_quantile(0.99, rate(bpflight_biolatency_seconds_bucket[5m])) > 0.262144
          and rate(bpflight_biolatency_seconds_count[5m]) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One in a hundred requests to {{ $labels.disk }} on {{ $labels.instance }} takes over 262 ms.
          command: bpflight biolatency -D --slowest 10 10 1

  - name: bpflight-health
    rules:
      - alert: BpflightExportStopped
        # node_exporter goes on serving the last totals, which look like a quiet host.
        expr: time() - node_textfile_mtime_seconds{file=~"(.*/)?bpflight[.]prom"} > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: export on {{ $labels.instance }} no longer writes its file.

      - alert: BpflightToolDown
        expr: bpflight_export_up == 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.tool }} is not tracing on {{ $labels.instance }}.'
          command: bpflight doctor

      - alert: BpflightLosingEvents
        expr: rate(bpflight_lost_total[5m]) > 10
        for: 15m
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.tool }} on {{ $labels.instance }} loses events ({{ $labels.reason }}), so its figures are too low.'

      - alert: BpflightTooManySeries
        expr: rate(bpflight_export_overflows_total[5m]) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.tool }} on {{ $labels.instance }} sums new label sets as [other]: raise --max-series.'

      - alert: BpflightSnapshotLost
        expr: increase(bpflight_recorder_lost_snapshots_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: The recorder on {{ $labels.instance }} could not write a snapshot. Its log has the finding.
