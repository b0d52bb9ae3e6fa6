# The recorder and export on every node, from Kubernetes 1.30. fleets.md says how to make the image.
# Neither opens a port or talks to the API server. Their metrics go to node_exporter's
# --collector.textfile.directory, which must be the volume "textfiles" below.
apiVersion: v1
kind: Namespace
metadata:
  name: bpflight
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: bpflight
  namespace: bpflight
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: bpflight
  template:
    metadata:
      labels:
        app.kubernetes.io/name: bpflight
    spec:
      hostPID: true
      # The recorder judges the network counters of its own namespace.
      hostNetwork: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      # It must stay on a node that is in trouble.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsUser: 0
        seccompProfile:
          type: RuntimeDefault
        seLinuxOptions:
          type: spc_t
      containers:
        - name: export
          image: bpflight
          imagePullPolicy: IfNotPresent
          command: [/bpflight]
          args:
            - export
            - --output=/var/lib/prometheus/node-exporter/bpflight.prom
            - --origin
            - runqlat --cgroups
            - biolatency -D
            - cputhrottle
          securityContext:
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              # SYS_RESOURCE lifts the limit on locked memory, which maps count against before Linux 5.11.
              add: [BPF, PERFMON, SYS_RESOURCE]
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: textfiles, mountPath: /var/lib/prometheus/node-exporter}
            # Only the names of the files in these two are read.
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: pod-logs, mountPath: /var/log/pods, readOnly: true}
        - name: recorder
          image: bpflight
          imagePullPolicy: IfNotPresent
          command: [/bpflight]
          args:
            - recorder
            - --dir=/var/lib/bpflight
            - --metrics=/var/lib/prometheus/node-exporter/bpflight-recorder.prom
          securityContext:
            # It reads programs and containers' names through /proc/PID/root, which the usual profile denies.
            appArmorProfile:
              type: Unconfined
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_ADMIN, SYS_PTRACE, DAC_READ_SEARCH, SYSLOG,
                    SYS_NICE, IPC_LOCK, SYS_RESOURCE, SETUID, SETGID, KILL]
          # With a CPU limit it would be throttled just when it has most to do.
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: textfiles, mountPath: /var/lib/prometheus/node-exporter}
            - {name: snapshots, mountPath: /var/lib/bpflight}
      volumes:
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: textfiles
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
        - name: snapshots
          hostPath: {path: /var/lib/bpflight, type: DirectoryOrCreate}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
        - name: pod-logs
          hostPath: {path: /var/log/pods, type: Directory}
