groups:
  - name: tenon
    rules:
      - alert: TenonHasNoLeader
        expr: absent(tenon_leader == 1) unless on () (tenon_dry_run == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No Tenon process leads, so no node is added or removed.
          description: Read the pods' logs and /readyz, which say what they wait for.
      - alert: TenonYieldsToKarpenter
        expr: tenon_yielding == 1 and tenon_leader == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Tenon does nothing, because Karpenter is running.
          description: Stop one of the two, or run Tenon with --dry-run.
      - alert: TenonPodsPendingTooLong
        expr: tenon_pods_longest_pending_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A pod has waited for a node for {{ $value | humanizeDuration }}.
          description: Run tenon plan --from-cluster, which says why.
      - alert: TenonNearClusterLimit
        expr: karpenter_cluster_state_node_count / on (job, instance) min by (job, instance) (tenon_cluster_limit_max_nodes) >= 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The cluster has {{ $value | humanizePercentage }} of the nodes that its limit allows.
          description: Run kubectl get clusterlimits, which shows the source of the limit.
      - alert: TenonLimitUnreadable
        expr: tenon_cluster_limit_source_readable == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Tenon cannot read the limit in {{ $labels.source }}.
          description: It keeps the last good value. After a restart it has none, and launches nothing.
      - alert: TenonNearNodePoolLimit
        expr: karpenter_nodepools_usage / (karpenter_nodepools_limit > 0) >= 0.9
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: NodePool {{ $labels.nodepool }} uses {{ $value | humanizePercentage }} of its {{ $labels.resource_type }} limit.
          description: Raise spec.limits, or pods will stay pending.
      - alert: TenonNodePoolUnusable
        expr: tenon_nodepools_usable == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: NodePool {{ $labels.nodepool }} cannot launch nodes.
          description: Read its conditions, and those of its node class.
      - alert: TenonCloudCallsFail
        expr: sum by (job, method, error) (rate(karpenter_cloudprovider_errors_total{error!="SoldOut"}[10m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The cloud keeps failing {{ $labels.method }} calls ({{ $labels.error }}).
          description: The leader's log has the cloud's own message.
      - alert: TenonApiRequestsFail
        expr: sum by (job, code) (rate(tenon_api_requests_total{code=~"0|401|403|5.."}[10m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Requests to the API server keep ending with code {{ $labels.code }}.
          description: Code 0 means no reply, and 403 a missing permission or a webhook's refusal.
      - alert: TenonDecidesSlowly
        expr: histogram_quantile(0.9, sum by (job, controller, le) (rate(karpenter_scheduler_scheduling_duration_seconds_bucket[15m]))) > 5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Decisions of the {{ $labels.controller }} loop take {{ $value | humanizeDuration }}.
          description: One that takes 10 s costs the leader its Lease. Give the pods more CPU.
