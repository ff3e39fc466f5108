# Prometheus rules for HAProxy's own /metrics (--haproxy-stats-address), scraped as job="pacer-haproxy".
groups:
  - name: pacer-haproxy
    rules:
      - alert: PacerBackendSlow
        # HAProxy averages the last 1,024 requests, so an idle backend would keep its last value for ever.
        expr: |
          max without (instance, pod) (
            haproxy_backend_response_time_average_seconds{job="pacer-haproxy"}
            and rate(haproxy_backend_sessions_total{job="pacer-haproxy"}[5m]) > 0
          ) > 2
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The HAProxy backend {{ $labels.proxy }} takes over 2 s to answer
          description: Its members average {{ $value | humanizeDuration }} on at least one HAProxy. `/haproxy?stats` shows which are slow.
          runbook_url: https://github.com/pacer-lb/pacer/blob/main/docs/guides/runbook.md#pacerbackendslow
