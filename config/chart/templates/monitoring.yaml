apiVersion: v1
kind: Service
{{ include "pacer.metadata" (dict "root" .) }}
spec:
  # Each replica is scraped by itself.
  clusterIP: None
  selector:
    {{- include "pacer.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ int .Values.ports.metrics }}
      targetPort: metrics
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "pacer.metadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "pacer.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval | quote }}
      # Otherwise pacer's label "service" would become "exported_service".
      honorLabels: true
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "pacer.metadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- include "pacer.rules" (dict "root" . "file" "pacer.rules.yaml") | nindent 2 }}
{{- end }}
