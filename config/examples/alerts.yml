# Prometheus alert rules for a hub that is scraped as the job "muster". See docs/monitoring.md.
groups:
  - name: muster
    rules:
      - alert: MusterHubDown
        # A standby serves no metrics until it takes over.
        expr: max(up{job="muster"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The hub does not answer, so nothing is checked or repaired."}
      - alert: MusterJournalRefuses
        expr: muster_journal_writable == 0
        labels: {severity: critical}
        annotations: {summary: "The journal takes no changes. See the hub's log."}
      - alert: MusterMemberDown
        expr: muster_member_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.role }} {{ $labels.member }} is down. Run: muster cluster status"}
      - alert: MusterNoStandbyInStep
        expr: max(muster_member_in_step) == 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "If the hub is lost now, none takes over. Run: muster cluster status"}
      - alert: MusterIncident
        expr: muster_incidents{status="open"} > 0
        labels: {severity: critical}
        annotations: {summary: "Nobody has acknowledged an incident. Run: muster incidents"}
      - alert: MusterBreakerTripped
        expr: muster_breaker_tripped == 1
        labels: {severity: critical}
        annotations: {summary: "Too many nodes fail their checks. Run: muster status"}
      - alert: MusterNodesOutOfService
        expr: |
          sum without (health) (muster_nodes_by_health{health!="up"})
            / sum without (health) (muster_nodes_by_health) > 0.05
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $value | humanizePercentage }} of the nodes are out of service."}
      - alert: MusterControllersOutOfReach
        expr: muster_controllers{status=~"unreachable|untrusted|refused|faulty"} > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} controllers are {{ $labels.status }}. Run: muster controllers"}
      - alert: MusterQueueStands
        expr: |
          muster_queue_requests{status="waiting"} > 0
            and ignoring (status) muster_queue_requests{status="running"} == 0
        for: 2h
        labels: {severity: warning}
        annotations: {summary: "Repairs wait and none runs. Run: muster queue"}
      - alert: MusterSlowCommits
        expr: histogram_quantile(0.9, rate(muster_commit_seconds_bucket[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A change takes over a second to reach the disk."}
      - alert: MusterFabricFindings
        expr: muster_fabric_findings > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} of {{ $labels.kind }} on the fabric. Run: muster fabric check"}
      - alert: MusterWebhookBehind
        expr: muster_webhook_behind > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "The webhook {{ $labels.webhook }} does not keep up. Run: muster webhook list"}
