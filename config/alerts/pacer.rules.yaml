# Prometheus rules for pacer, scraped as job="pacer". A standby's values mean nothing, so each rule
# keeps only the leader's, then drops the labels of the replica so that an alert outlives a failover.
# The members of a fleet are scraped as job="pacer-haproxy". They lead nothing, and each reports on its own HAProxy.
groups:
  - name: pacer
    rules:
      - alert: PacerDown
        # absent() keeps the selector's labels only when it is given nothing else.
        expr: max without (instance, pod) (pacer_leader{job="pacer"}) == 0 or absent(pacer_leader{job="pacer"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: No pacer is leading
          description: The devices keep serving, but no longer follow Marathon. Read pacer's log.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdown
      - alert: PacerMarathonDataStale
        # With --marathon none the age grows for ever, and no request is made.
        expr: |
          max without (instance, pod) (
            pacer_marathon_data_age_seconds{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
              unless on (instance) sum by (instance) (pacer_marathon_requests_total{job="pacer"}) == 0
          ) > 300
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: pacer cannot list Marathon's apps
          description: The last listing was {{ $value | humanizeDuration }} ago. `pacer status` gives the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacermarathondatastale
      - alert: PacerMarathonStreamDown
        # A pacer that polls, or has no Marathon, never asks for the stream.
        expr: |
          max without (instance, pod) (
            pacer_marathon_stream_up{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
              unless on (instance) sum by (instance) (pacer_marathon_requests_total{job="pacer",kind="events"}) == 0
          ) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: pacer has no event stream from Marathon
          description: Changes arrive late, with each full listing. Look for a proxy that buffers or cuts /v2/events.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacermarathonstreamdown
      - alert: PacerRemovalsHeld
        expr: |
          max without (instance, pod) (
            pacer_removals_held{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: pacer is holding removals from {{ $labels.device }}
          description: "Held {{ $labels.kind }}: {{ $value }} (source {{ $labels.source }}). If they are meant to go, run `pacer release`."
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerremovalsheld
      - alert: PacerServiceNotReady
        # The reason is dropped too, or each change of reason would start the wait again.
        expr: |
          max without (instance, pod, reason) (
            pacer_service_not_ready{job="pacer",reason!~"AwaitingApproval|DryRun|Paused"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The service {{ $labels.service }} is not Ready
          description: Run `pacer explain {{ $labels.service }}`.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenotready
      - alert: PacerServiceNoMemberUp
        expr: |
          max without (instance, pod, reason) (
            pacer_service_no_member_up{job="pacer",reason="NoMemberUp"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The service {{ $labels.service }} has no member up
          description: Its clients get no answer. Run `pacer explain {{ $labels.service }}`.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenomemberup
      - alert: PacerServiceNoMemberUp
        # This one also covers a service that has no task, all the time or between crashes.
        expr: |
          max without (instance, pod, reason) (
            pacer_service_no_member_up{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The service {{ $labels.service }} has had no member up for 10 minutes
          description: Run `pacer explain {{ $labels.service }}`. If it is meant to be down, run `pacer service disable`.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenomemberup
      - alert: PacerLoopStuck
        # A standby has no such series.
        expr: pacer_loop_stuck_seconds{job=~"pacer|pacer-haproxy"} > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: pacer's loop {{ $labels.loop }} has work and makes no progress
          description: It has been stuck for {{ $value | humanizeDuration }}. `pacer status` and pacer's log give the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloopstuck
      - alert: PacerLogLinesDropped
        expr: increase(pacer_log_lines_dropped_total{job=~"pacer|pacer-haproxy"}[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: pacer is losing lines of its output ({{ $labels.log }})
          description: Its work goes on. Look at whatever reads its standard output, and at the disk of `--audit-log`.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloglinesdropped
      - alert: PacerDeviceDown
        expr: |
          max without (instance, pod) (
            pacer_device_up{job=~"pacer|pacer-haproxy"} unless on (instance) pacer_leader{job="pacer"} == 0
              unless on (instance, device) pacer_device_covered{job="pacer"} == 1
          ) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: pacer cannot use {{ $labels.device }}
          description: It keeps its last members until pacer can reach it. `pacer status` gives the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown
      - alert: PacerDeviceDown
        # The active unit serves and follows Marathon, so nobody need be woken.
        expr: |
          max without (instance, pod) (
            pacer_device_covered{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: pacer cannot use {{ $labels.device }}, but its peer is active
          description: No traffic is lost, but a failover is not safe. `pacer status` gives the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown
      - alert: PacerFleetMemberSilent
        expr: |
          max without (instance, pod) (
            pacer_fleet_member_silent{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} of the HAProxy fleet is silent"
          description: Its HAProxy may be routing to old tasks, and deploys wait for it. Start it again, or stop its traffic and run `pacer forget {{ $labels.device }}`.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerfleetmembersilent
      - alert: PacerHAProxyIntervention
        expr: |
          sum without (instance, pod) (increase(pacer_haproxy_interventions_total{job=~"pacer|pacer-haproxy"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: pacer had to mend {{ $labels.device }} ({{ $labels.cause }})
          description: Connections may have been cut. pacer's log names the process, and HAProxy's own log may give the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerhaproxyintervention
      - alert: PacerDeviceNotVerified
        expr: |
          time() - max without (instance, pod) (
            pacer_device_last_verify_timestamp_seconds{job=~"pacer|pacer-haproxy"}
              and on (instance, device) pacer_device_up{job=~"pacer|pacer-haproxy"} == 1
              unless on (instance) pacer_leader{job="pacer"} == 0
          ) > 600
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} answers, but pacer has not finished comparing it"
          description: Changes made by hand go unrepaired. Read pacer's log.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicenotverified
      - alert: PacerRepeatedDrift
        expr: sum without (instance, pod) (increase(pacer_drift_total{job=~"pacer|pacer-haproxy"}[1h])) > 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Something keeps changing pacer's objects on {{ $labels.device }}
          description: Another controller may be managing them. `pacer history {{ $labels.device }} --since 1h` lists them.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerrepeateddrift
      - alert: PacerRolloutStalled
        expr: |
          max without (instance, pod, reason) (
            pacer_rollout_stalled{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The rollout {{ $labels.rollout }} has stopped short of its spec
          description: "`pacer rollout status {{ $labels.rollout }}` gives the cause."
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerrolloutstalled
      - alert: PacerSourceDown
        expr: |
          max without (instance, pod) (
            pacer_source_up{job="pacer"} and on (instance) pacer_leader{job="pacer"} == 1
          ) == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: pacer cannot read its source {{ $labels.source }}
          description: It acts on what it last read. `/readyz/{{ $labels.source }}` on the probe port gives the cause.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacersourcedown
      - alert: PacerAgentBlocked
        expr: |
          max without (instance, pod) (
            pacer_tasks_at_risk{job="pacer",state="blocked"} and on (instance) pacer_leader{job="pacer"} == 1
          ) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: pacer cannot move {{ $value }} tasks off an agent that must be cleared
          description: "`pacer agent status` says what holds them."
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#paceragentblocked
