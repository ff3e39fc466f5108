# promtool test rules config/alerts/pacer.rules_test.yaml
rule_files: [pacer.rules.yaml]
tests:
  - name: a standby raises nothing
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x30}
      - {series: 'pacer_marathon_data_age_seconds{job="pacer",instance="a"}', values: 10x30}
      - {series: 'pacer_leader{job="pacer",instance="b"}', values: 0x30}
      - {series: 'pacer_marathon_data_age_seconds{job="pacer",instance="b"}', values: 0+60x30}
      - {series: 'pacer_marathon_stream_up{job="pacer",instance="b"}', values: 0x30}
      - {series: 'pacer_source_up{job="pacer",instance="b",source="mesos"}', values: 0x30}
      - {series: 'pacer_device_up{job="pacer",instance="b",device="one"}', values: 0x30}
      - {series: 'pacer_device_up{job="pacer",instance="b",device="two"}', values: 1x30}
      - {series: 'pacer_device_last_verify_timestamp_seconds{job="pacer",instance="b",device="two"}', values: 0x30}
      - {series: 'pacer_fleet_member_silent{job="pacer",instance="b",device="edge-1"}', values: 1x30}
      - {series: 'pacer_removals_held{job="pacer",instance="b",device="one"}', values: 5x30}
      - {series: 'pacer_service_not_ready{job="pacer",instance="b",service="web",reason="Refused"}', values: 1x30}
      - {series: 'pacer_service_no_member_up{job="pacer",instance="b",service="web",reason="NoMemberUp"}', values: 1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: a leader raises each alert, across a failover and a change of reason
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 1x27 0x2}
      - {series: 'pacer_leader{job="pacer",instance="b"}', values: 0x27 1x2}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="web",reason="Refused"}', values: 1x30}
      - {series: 'pacer_service_not_ready{job="pacer",instance="b",service="web",reason="Conflict"}', values: 1x30}
      - {series: 'pacer_service_not_ready{job="pacer",instance="a",service="new",reason="AwaitingApproval"}', values: 1x30}
      - {series: 'pacer_marathon_data_age_seconds{job="pacer",instance="a"}', values: 0+60x30}
      - {series: 'pacer_marathon_stream_up{job="pacer",instance="a"}', values: 0x30}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="one"}', values: 0x30}
      - {series: 'pacer_device_up{job="pacer",instance="a",device="two"}', values: 1x30}
      - {series: 'pacer_device_last_verify_timestamp_seconds{job="pacer",instance="a",device="two"}', values: 0x30}
      - {series: 'pacer_fleet_member_silent{job="pacer",instance="a",device="edge-1"}', values: 1x30}
      - {series: 'pacer_fleet_member_silent{job="pacer",instance="a",device="edge-2"}', values: 0x30}
      - {series: 'pacer_removals_held{job="pacer",instance="a",device="one"}', values: 5x30}
      - {series: 'pacer_drift_total{job="pacer",instance="a",device="two"}', values: 0+2x30}
      - {series: 'pacer_rollout_stalled{job="pacer",instance="a",rollout="web",reason="DeadlineExceeded"}', values: 1x30}
      - {series: 'pacer_source_up{job="pacer",instance="a",source="mesos"}', values: 0x30}
      - {series: 'pacer_tasks_at_risk{job="pacer",instance="a",state="blocked"}', values: 2x30}
      - {series: 'pacer_service_no_member_up{job="pacer",instance="a",service="web",reason="NoMemberUp"}', values: 1x30}
      - {series: 'pacer_service_no_member_up{job="pacer",instance="a",service="idle",reason="NoMembers"}', values: 1x30}
      - {series: 'pacer_loop_stuck_seconds{job="pacer",instance="a",loop="app"}', values: 60+60x30}
      - {series: 'pacer_loop_stuck_seconds{job="pacer",instance="a",loop="rollout"}', values: 0x30}
      - {series: 'pacer_log_lines_dropped_total{job="pacer",instance="a",log="audit"}', values: 0+1x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PacerMarathonDataStale"}', value: 1}
          - {labels: '{alertname="PacerMarathonStreamDown"}', value: 1}
          - {labels: '{alertname="PacerRemovalsHeld"}', value: 1}
          - {labels: '{alertname="PacerServiceNotReady"}', value: 1}
          - {labels: '{alertname="PacerDeviceDown"}', value: 1}
          - {labels: '{alertname="PacerFleetMemberSilent"}', value: 1}
          - {labels: '{alertname="PacerDeviceNotVerified"}', value: 1}
          - {labels: '{alertname="PacerRepeatedDrift"}', value: 1}
          - {labels: '{alertname="PacerRolloutStalled"}', value: 1}
          - {labels: '{alertname="PacerSourceDown"}', value: 1}
          - {labels: '{alertname="PacerAgentBlocked"}', value: 1}
          - {labels: '{alertname="PacerServiceNoMemberUp"}', value: 3}
          - {labels: '{alertname="PacerLoopStuck"}', value: 1}
          - {labels: '{alertname="PacerLogLinesDropped"}', value: 1}
      - expr: count by (service) (ALERTS{alertstate="firing",alertname="PacerServiceNotReady"})
        eval_time: 30m
        exp_samples:
          - {labels: '{service="web"}', value: 1}

  - name: standbys alone are an outage
    interval: 1m
    input_series:
      - {series: 'pacer_leader{job="pacer",instance="a"}', values: 0x10}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PacerDown"}', value: 1}
