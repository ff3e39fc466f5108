# Each alert before it is due, firing as a person reads it, and after its cause has gone.
# promtool test rules config/alerts/*_test.yaml
rule_files: [pacer.rules.yaml, haproxy.rules.yaml]
tests:
  - name: PacerDown fires when no replica leads, and when none is scraped
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x4 0x5 1x4 stale}
    alert_rule_test:
      - {alertname: PacerDown, eval_time: 7m, exp_alerts: []}
      - alertname: PacerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical}
            exp_annotations:
              summary: No pacer is leading
              description: The devices keep serving, but no longer follow Marathon. Read pacer's log.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdown
      - {alertname: PacerDown, eval_time: 12m, exp_alerts: []}
      - alertname: PacerDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical}
            exp_annotations:
              summary: No pacer is leading
              description: The devices keep serving, but no longer follow Marathon. Read pacer's log.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdown

  - name: PacerMarathonDataStale waits for five minutes without a listing
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_marathon_data_age_seconds{job="pacer",instance="a"}', values: 0+60x10 5x5}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="a",kind="list",result="success"}', values: 0x15}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="a",kind="list",result="error"}', values: 1+1x15}
    alert_rule_test:
      - {alertname: PacerMarathonDataStale, eval_time: 7m, exp_alerts: []}
      - alertname: PacerMarathonDataStale
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical}
            exp_annotations:
              summary: pacer cannot list Marathon's apps
              description: The last listing was 8m 0s ago. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacermarathondatastale
      - {alertname: PacerMarathonDataStale, eval_time: 12m, exp_alerts: []}

  - name: PacerMarathonStreamDown waits ten minutes
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_marathon_stream_up{job="pacer",instance="a"}', values: 0x11 1x5}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="a",kind="events",result="success"}', values: 0x15}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="a",kind="events",result="error"}', values: 1+1x15}
    alert_rule_test:
      - {alertname: PacerMarathonStreamDown, eval_time: 9m, exp_alerts: []}
      - alertname: PacerMarathonStreamDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning}
            exp_annotations:
              summary: pacer has no event stream from Marathon
              description: Changes arrive late, with each full listing. Look for a proxy that buffers or cuts /v2/events.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacermarathonstreamdown
      - {alertname: PacerMarathonStreamDown, eval_time: 13m, exp_alerts: []}

  - name: a pacer with no Marathon and one that polls raise neither alert about Marathon
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="none"}', values: 1x20}
      - {series: 'pacer_marathon_data_age_seconds{job="pacer",instance="none"}', values: 0+60x20}
      - {series: 'pacer_marathon_stream_up{job="pacer",instance="none"}', values: 0x20}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="none",kind="events",result="error"}', values: 0x20}
      - {series: 'pacer_leader{job="pacer",instance="polls"}', values: 1x20}
      - {series: 'pacer_marathon_stream_up{job="pacer",instance="polls"}', values: 0x20}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="polls",kind="events",result="error"}', values: 0x20}
      - {series: 'pacer_marathon_requests_total{job="pacer",instance="polls",kind="list",result="success"}', values: 1+1x20}
    alert_rule_test:
      - {alertname: PacerMarathonDataStale, eval_time: 20m, exp_alerts: []}
      - {alertname: PacerMarathonStreamDown, eval_time: 20m, exp_alerts: []}

  - name: PacerRemovalsHeld names what is held
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_removals_held{job="pacer",instance="a",device="lb1",source="marathon",kind="services"}', values: 4x6 0x5}
      - {series: 'pacer_removals_held{job="pacer",instance="a",device="lb1",source="marathon",kind="members"}', values: 0x12}
    alert_rule_test:
      - {alertname: PacerRemovalsHeld, eval_time: 4m, exp_alerts: []}
      - alertname: PacerRemovalsHeld
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, device: lb1, source: marathon, kind: services}
            exp_annotations:
              summary: pacer is holding removals from lb1
              description: "Held services: 4 (source marathon). If they are meant to go, run `pacer release`."
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerremovalsheld
      - {alertname: PacerRemovalsHeld, eval_time: 8m, exp_alerts: []}

  - name: PacerServiceNotReady leaves out what a person chose
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="web",reason="InvalidLabel"}', values: 1x11 stale}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="new",reason="AwaitingApproval"}', values: 1x15}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="dry",reason="DryRun"}', values: 1x15}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="still",reason="Paused"}', values: 1x15}
    alert_rule_test:
      - {alertname: PacerServiceNotReady, eval_time: 9m, exp_alerts: []}
      - alertname: PacerServiceNotReady
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, service: web}
            exp_annotations:
              summary: The service web is not Ready
              description: Run `pacer explain web`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenotready
      - {alertname: PacerServiceNotReady, eval_time: 13m, exp_alerts: []}

  - name: PacerServiceNoMemberUp pages only for a service that has tasks
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_service_no_member_up{job="pacer",instance="a",service="web",reason="NoMemberUp"}', values: 1x4 stale}
      - {series: 'pacer_service_no_member_up{job="pacer",instance="a",service="idle",reason="NoMembers"}', values: 1x11 stale}
    alert_rule_test:
      - {alertname: PacerServiceNoMemberUp, eval_time: 1m, exp_alerts: []}
      - alertname: PacerServiceNoMemberUp
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical, service: web}
            exp_annotations:
              summary: The service web has no member up
              description: Its clients get no answer. Run `pacer explain web`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenomemberup
      - {alertname: PacerServiceNoMemberUp, eval_time: 9m, exp_alerts: []}
      - alertname: PacerServiceNoMemberUp
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, service: idle}
            exp_annotations:
              summary: The service idle has had no member up for 10 minutes
              description: Run `pacer explain idle`. If it is meant to be down, run `pacer service disable`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerservicenomemberup
      - {alertname: PacerServiceNoMemberUp, eval_time: 13m, exp_alerts: []}

  - name: PacerLoopStuck covers the leader and the fleet
    interval: 1m
    input_series:
      - {series: 'pacer_loop_stuck_seconds{job="pacer",instance="a",loop="app"}', values: 60+60x3 0x5}
      - {series: 'pacer_loop_stuck_seconds{job="pacer",instance="a",loop="rollout"}', values: 0x9}
      - {series: 'pacer_loop_stuck_seconds{job="pacer-haproxy",instance="m",loop="edge-1"}', values: 0x4 60+60x4}
    alert_rule_test:
      - {alertname: PacerLoopStuck, eval_time: 1m, exp_alerts: []}
      - alertname: PacerLoopStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical, instance: a, loop: app}
            exp_annotations:
              summary: pacer's loop app has work and makes no progress
              description: It has been stuck for 3m 0s. `pacer status` and pacer's log give the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloopstuck
      - {alertname: PacerLoopStuck, eval_time: 5m, exp_alerts: []}
      - alertname: PacerLoopStuck
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: critical, instance: m, loop: edge-1}
            exp_annotations:
              summary: pacer's loop edge-1 has work and makes no progress
              description: It has been stuck for 3m 0s. `pacer status` and pacer's log give the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloopstuck

  - name: PacerLogLinesDropped lasts a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'pacer_log_lines_dropped_total{job="pacer",instance="a",log="audit"}', values: 0x2 7x40}
      - {series: 'pacer_log_lines_dropped_total{job="pacer-haproxy",instance="m",log="log"}', values: 0x24 1x10}
    alert_rule_test:
      - {alertname: PacerLogLinesDropped, eval_time: 2m, exp_alerts: []}
      - alertname: PacerLogLinesDropped
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, instance: a, log: audit}
            exp_annotations:
              summary: pacer is losing lines of its output (audit)
              description: Its work goes on. Look at whatever reads its standard output, and at the disk of `--audit-log`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloglinesdropped
      - {alertname: PacerLogLinesDropped, eval_time: 20m, exp_alerts: []}
      - alertname: PacerLogLinesDropped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: warning, instance: m, log: log}
            exp_annotations:
              summary: pacer is losing lines of its output (log)
              description: Its work goes on. Look at whatever reads its standard output, and at the disk of `--audit-log`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerloglinesdropped

  - name: PacerDeviceDown covers one unit of a pair, and the HAProxy of a member
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_leader{job="pacer-haproxy",instance="m"}', values: 0x90}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb1"}', values: 1x20}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb2"}', values: 0x6 1x13}
      - {series: 'pacer_device_up{job="pacer-haproxy",instance="m",device="edge-1"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: PacerDeviceDown, eval_time: 4m, exp_alerts: []}
      - alertname: PacerDeviceDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical, device: lb2}
            exp_annotations:
              summary: pacer cannot use lb2
              description: It keeps its last members until pacer can reach it. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown
      - {alertname: PacerDeviceDown, eval_time: 8m, exp_alerts: []}
      - alertname: PacerDeviceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: critical, device: edge-1}
            exp_annotations:
              summary: pacer cannot use edge-1
              description: It keeps its last members until pacer can reach it. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown

  - name: PacerDeviceDown is only a warning until the active unit goes too
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x20}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb1"}', values: 1x9 0x10}
      - {series: 'pacer_device_covered{job="pacer",instance="a",device="lb1"}', values: 0x20}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb2"}', values: 0x20}
      - {series: 'pacer_device_covered{job="pacer",instance="a",device="lb2"}', values: 1x9 0x10}
    alert_rule_test:
      - alertname: PacerDeviceDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, device: lb2}
            exp_annotations:
              summary: pacer cannot use lb2, but its peer is active
              description: No traffic is lost, but a failover is not safe. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown
      - alertname: PacerDeviceDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical, device: lb1}
            exp_annotations:
              summary: pacer cannot use lb1
              description: It keeps its last members until pacer can reach it. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown
          - exp_labels: {job: pacer, severity: critical, device: lb2}
            exp_annotations:
              summary: pacer cannot use lb2
              description: It keeps its last members until pacer can reach it. `pacer status` gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicedown

  - name: PacerFleetMemberSilent names the member
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_fleet_member_silent{job="pacer",instance="a",device="edge-1"}', values: 1x3 0x5}
      - {series: 'pacer_fleet_member_silent{job="pacer",instance="a",device="edge-2"}', values: 0x9}
    alert_rule_test:
      - {alertname: PacerFleetMemberSilent, eval_time: 1m, exp_alerts: []}
      - alertname: PacerFleetMemberSilent
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: pacer, severity: critical, device: edge-1}
            exp_annotations:
              summary: edge-1 of the HAProxy fleet is silent
              description: Its HAProxy may be routing to old tasks, and deploys wait for it. Start it again, or stop its traffic and run `pacer forget edge-1`.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerfleetmembersilent
      - {alertname: PacerFleetMemberSilent, eval_time: 5m, exp_alerts: []}

  - name: PacerHAProxyIntervention covers the leader and the fleet
    interval: 1m
    input_series:
      - {series: 'pacer_haproxy_interventions_total{job="pacer",instance="a",device="haproxy",cause="hung-worker"}', values: 0x2 1x40}
      - {series: 'pacer_haproxy_interventions_total{job="pacer-haproxy",instance="m",device="edge-1",cause="lost-socket"}', values: 0x24 1x10}
    alert_rule_test:
      - {alertname: PacerHAProxyIntervention, eval_time: 2m, exp_alerts: []}
      - alertname: PacerHAProxyIntervention
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, device: haproxy, cause: hung-worker}
            exp_annotations:
              summary: pacer had to mend haproxy (hung-worker)
              description: Connections may have been cut. pacer's log names the process, and HAProxy's own log may give the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerhaproxyintervention
      - {alertname: PacerHAProxyIntervention, eval_time: 20m, exp_alerts: []}
      - alertname: PacerHAProxyIntervention
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: warning, device: edge-1, cause: lost-socket}
            exp_annotations:
              summary: pacer had to mend edge-1 (lost-socket)
              description: Connections may have been cut. pacer's log names the process, and HAProxy's own log may give the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerhaproxyintervention

  - name: PacerDeviceNotVerified leaves a device that is down to PacerDeviceDown
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_leader{job="pacer-haproxy",instance="m"}', values: 0x90}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb1"}', values: 1x40}
      - {series: 'pacer_device_last_verify_timestamp_seconds{job="pacer",instance="a",device="lb1"}', values: 0x17 1080+60x22}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="lb2"}', values: 0x40}
      - {series: 'pacer_device_last_verify_timestamp_seconds{job="pacer",instance="a",device="lb2"}', values: 0x40}
      - {series: 'pacer_device_up{job="pacer-haproxy",instance="m",device="edge-1"}', values: 1x40}
      - {series: 'pacer_device_last_verify_timestamp_seconds{job="pacer-haproxy",instance="m",device="edge-1"}', values: 0+60x19 1200x20}
    alert_rule_test:
      - {alertname: PacerDeviceNotVerified, eval_time: 15m, exp_alerts: []}
      - alertname: PacerDeviceNotVerified
        eval_time: 16m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, device: lb1}
            exp_annotations:
              summary: lb1 answers, but pacer has not finished comparing it
              description: Changes made by hand go unrepaired. Read pacer's log.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicenotverified
      - {alertname: PacerDeviceNotVerified, eval_time: 19m, exp_alerts: []}
      - alertname: PacerDeviceNotVerified
        eval_time: 36m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: warning, device: edge-1}
            exp_annotations:
              summary: edge-1 answers, but pacer has not finished comparing it
              description: Changes made by hand go unrepaired. Read pacer's log.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerdevicenotverified

  - name: PacerRepeatedDrift ignores a few edits by hand
    interval: 1m
    input_series:
      - {series: 'pacer_drift_total{job="pacer",instance="a",device="lb1"}', values: 0+2x30 60x70}
      - {series: 'pacer_drift_total{job="pacer",instance="a",device="lb2"}', values: 0x5 3x95}
      - {series: 'pacer_drift_total{job="pacer-haproxy",instance="m",device="edge-1"}', values: 0+2x30 60x70}
    alert_rule_test:
      - {alertname: PacerRepeatedDrift, eval_time: 15m, exp_alerts: []}
      - alertname: PacerRepeatedDrift
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, device: lb1}
            exp_annotations:
              summary: Something keeps changing pacer's objects on lb1
              description: Another controller may be managing them. `pacer history lb1 --since 1h` lists them.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerrepeateddrift
          - exp_labels: {job: pacer-haproxy, severity: warning, device: edge-1}
            exp_annotations:
              summary: Something keeps changing pacer's objects on edge-1
              description: Another controller may be managing them. `pacer history edge-1 --since 1h` lists them.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerrepeateddrift
      - {alertname: PacerRepeatedDrift, eval_time: 95m, exp_alerts: []}

  - name: PacerRolloutStalled outlasts a change of reason
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_rollout_stalled{job="pacer",instance="a",rollout="web",reason="Refused"}', values: 1x2 stale}
      - {series: 'pacer_rollout_stalled{job="pacer",instance="a",rollout="web",reason="DeadlineExceeded"}', values: _x3 1x3 stale}
    alert_rule_test:
      - {alertname: PacerRolloutStalled, eval_time: 4m, exp_alerts: []}
      - alertname: PacerRolloutStalled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, rollout: web}
            exp_annotations:
              summary: The rollout web has stopped short of its spec
              description: "`pacer rollout status web` gives the cause."
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerrolloutstalled
      - {alertname: PacerRolloutStalled, eval_time: 8m, exp_alerts: []}

  - name: PacerSourceDown names the source
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_source_up{job="pacer",instance="a",source="mesos"}', values: 0x11 1x5}
      - {series: 'pacer_source_up{job="pacer",instance="a",source="zookeeper"}', values: 1x17}
    alert_rule_test:
      - {alertname: PacerSourceDown, eval_time: 9m, exp_alerts: []}
      - alertname: PacerSourceDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, source: mesos}
            exp_annotations:
              summary: pacer cannot read its source mesos
              description: It acts on what it last read. `/readyz/mesos` on the probe port gives the cause.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacersourcedown
      - {alertname: PacerSourceDown, eval_time: 13m, exp_alerts: []}

  - name: PacerAgentBlocked ignores tasks that are moving
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x90}
      - {series: 'pacer_tasks_at_risk{job="pacer",instance="a",state="blocked"}', values: 2x11 0x5}
      - {series: 'pacer_tasks_at_risk{job="pacer",instance="a",state="moving"}', values: 3x17}
    alert_rule_test:
      - {alertname: PacerAgentBlocked, eval_time: 9m, exp_alerts: []}
      - alertname: PacerAgentBlocked
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pacer, severity: warning, state: blocked}
            exp_annotations:
              summary: pacer cannot move 2 tasks off an agent that must be cleared
              description: "`pacer agent status` says what holds them."
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#paceragentblocked
      - {alertname: PacerAgentBlocked, eval_time: 13m, exp_alerts: []}

  - name: PacerBackendSlow ignores a quick backend and an idle one
    interval: 1m
    input_series:
      - {series: 'haproxy_backend_response_time_average_seconds{job="pacer-haproxy",instance="m",proxy="slow"}', values: 3x7 1x5}
      - {series: 'haproxy_backend_sessions_total{job="pacer-haproxy",instance="m",proxy="slow"}', values: 0+10x13}
      - {series: 'haproxy_backend_response_time_average_seconds{job="pacer-haproxy",instance="m",proxy="quick"}', values: 0.2x13}
      - {series: 'haproxy_backend_sessions_total{job="pacer-haproxy",instance="m",proxy="quick"}', values: 0+10x13}
      - {series: 'haproxy_backend_response_time_average_seconds{job="pacer-haproxy",instance="m",proxy="idle"}', values: 9x13}
      - {series: 'haproxy_backend_sessions_total{job="pacer-haproxy",instance="m",proxy="idle"}', values: 50x13}
    alert_rule_test:
      - {alertname: PacerBackendSlow, eval_time: 5m, exp_alerts: []}
      - alertname: PacerBackendSlow
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: pacer-haproxy, severity: warning, proxy: slow}
            exp_annotations:
              summary: The HAProxy backend slow takes over 2 s to answer
              description: Its members average 3s on at least one HAProxy. `/haproxy?stats` shows which are slow.
              runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerbackendslow
      - {alertname: PacerBackendSlow, eval_time: 9m, exp_alerts: []}
