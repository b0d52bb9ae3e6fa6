# For promtool test rules. Each alert fires for the instance "bad", in its time, and for no other.
rule_files: [../../tools/dist/examples/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'bpflight_recorder_snapshots_total{instance="bad",kind="oom-kill"}', values: 0x4 1x90}
      - {series: 'bpflight_recorder_snapshots_total{instance="good",kind="signal"}', values: 0x4 1x90}
    alert_rule_test:
      - {alertname: BpflightIncidentRecorded, eval_time: 4m}
      - {alertname: BpflightIncidentRecorded, eval_time: 20m}
      - alertname: BpflightIncidentRecorded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, kind: oom-kill, severity: warning}
            exp_annotations:
              summary: 'The recorder on bad saved a snapshot of oom-kill.'
              command: bpflight report /var/lib/bpflight

  - interval: 1m
    input_series:
      - {series: 'bpflight_runqlat_seconds_bucket{instance="bad",cgroup="/a",pod_name="web",le="0.065536"}', values: 0+980x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="bad",cgroup="/a",pod_name="web",le="0.131072"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="bad",cgroup="/a",pod_name="web",le="+Inf"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_count{instance="bad",cgroup="/a",pod_name="web"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="good",cgroup="/a",pod_name="web",le="0.065536"}', values: 0+995x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="good",cgroup="/a",pod_name="web",le="0.131072"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="good",cgroup="/a",pod_name="web",le="+Inf"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_count{instance="good",cgroup="/a",pod_name="web"}', values: 0+1000x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="idle",cgroup="/a",pod_name="web",le="0.065536"}', values: 0+0x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="idle",cgroup="/a",pod_name="web",le="0.131072"}', values: 0+1x90}
      - {series: 'bpflight_runqlat_seconds_bucket{instance="idle",cgroup="/a",pod_name="web",le="+Inf"}', values: 0+1x90}
      - {series: 'bpflight_runqlat_seconds_count{instance="idle",cgroup="/a",pod_name="web"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: BpflightLongCPUWaits, eval_time: 14m}
      - alertname: BpflightLongCPUWaits
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, pod_name: web, severity: warning}
            exp_annotations:
              summary: 'One in a hundred waits for a CPU on bad is over 65 ms.'
              command: bpflight runqslower --origin

  - interval: 1m
    input_series:
      - {series: 'bpflight_cputhrottle_throttled_seconds_total{instance="bad",cgroup="/a",pod_name="web"}', values: 0+30x90}
      - {series: 'bpflight_cputhrottle_throttled_seconds_total{instance="good",cgroup="/a"}', values: 0+12x90}
    alert_rule_test:
      - {alertname: BpflightCPUThrottled, eval_time: 14m}
      - alertname: BpflightCPUThrottled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, pod_name: web, severity: warning}
            exp_annotations:
              summary: 'A CPU quota on bad holds threads back for 0.50 s of each second.'
              command: bpflight cputhrottle --origin 10 1

  - interval: 1m
    input_series:
      - {series: 'bpflight_biolatency_seconds_bucket{instance="bad",disk="sda",le="0.262144"}', values: 0+980x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="bad",disk="sda",le="0.524288"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="bad",disk="sda",le="+Inf"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_count{instance="bad",disk="sda"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="good",disk="sda",le="0.262144"}', values: 0+995x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="good",disk="sda",le="0.524288"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="good",disk="sda",le="+Inf"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_count{instance="good",disk="sda"}', values: 0+1000x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="idle",disk="sda",le="0.262144"}', values: 0+0x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="idle",disk="sda",le="0.524288"}', values: 0+1x90}
      - {series: 'bpflight_biolatency_seconds_bucket{instance="idle",disk="sda",le="+Inf"}', values: 0+1x90}
      - {series: 'bpflight_biolatency_seconds_count{instance="idle",disk="sda"}', values: 0+1x90}
    alert_rule_test:
      - {alertname: BpflightSlowDisk, eval_time: 14m}
      - alertname: BpflightSlowDisk
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, disk: sda, severity: warning}
            exp_annotations:
              summary: 'One in a hundred requests to sda on bad takes over 262 ms.'
              command: bpflight biolatency -D --slowest 10 10 1

  - interval: 1m
    input_series:
      - {series: 'node_textfile_mtime_seconds{instance="bad",file="/a/bpflight.prom"}', values: 0x90}
      - {series: 'node_textfile_mtime_seconds{instance="good",file="/a/bpflight.prom"}', values: 0+60x90}
      - {series: 'node_textfile_mtime_seconds{instance="good",file="/a/bpflight-recorder.prom"}', values: 0x90}
    alert_rule_test:
      - {alertname: BpflightExportStopped, eval_time: 6m}
      - alertname: BpflightExportStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {instance: bad, file: /a/bpflight.prom, severity: warning}
            exp_annotations:
              summary: 'export on bad no longer writes its file.'

  - interval: 1m
    input_series:
      - {series: 'bpflight_export_up{instance="bad",tool="runqlat"}', values: 0x90}
      - {series: 'bpflight_export_up{instance="good",tool="runqlat"}', values: 1x90}
    alert_rule_test:
      - {alertname: BpflightToolDown, eval_time: 14m}
      - alertname: BpflightToolDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: bad, tool: runqlat, severity: info}
            exp_annotations:
              summary: 'runqlat is not tracing on bad.'
              command: bpflight doctor

  - interval: 1m
    input_series:
      - {series: 'bpflight_lost_total{instance="bad",tool="runqlat",reason="map_full"}', values: 0+900x90}
      - {series: 'bpflight_lost_total{instance="good",tool="runqlat",reason="unmatched"}', values: 0+300x90}
    alert_rule_test:
      - {alertname: BpflightLosingEvents, eval_time: 14m}
      - alertname: BpflightLosingEvents
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: bad, tool: runqlat, reason: map_full, severity: info}
            exp_annotations:
              summary: 'runqlat on bad loses events (map_full), so its figures are too low.'

  - interval: 1m
    input_series:
      - {series: 'bpflight_export_overflows_total{instance="bad",tool="runqlat"}', values: 0+1x90}
      - {series: 'bpflight_export_overflows_total{instance="good",tool="runqlat"}', values: 0+1x10 10x80}
    alert_rule_test:
      - {alertname: BpflightTooManySeries, eval_time: 59m}
      - alertname: BpflightTooManySeries
        eval_time: 70m
        exp_alerts:
          - exp_labels: {instance: bad, tool: runqlat, severity: info}
            exp_annotations:
              summary: 'runqlat on bad sums new label sets as [other]: raise --max-series.'

  - interval: 1m
    input_series:
      - {series: 'bpflight_recorder_lost_snapshots_total{instance="bad"}', values: 0x4 1x90}
      - {series: 'bpflight_recorder_lost_snapshots_total{instance="good"}', values: 3x90}
    alert_rule_test:
      - {alertname: BpflightSnapshotLost, eval_time: 4m}
      - {alertname: BpflightSnapshotLost, eval_time: 20m}
      - alertname: BpflightSnapshotLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: 'The recorder on bad could not write a snapshot. Its log has the finding.'
