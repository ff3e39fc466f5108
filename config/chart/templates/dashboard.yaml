{{- if .Values.dashboard.enabled }}
{{- $own := .Release.Namespace }}
{{- $board := include "pacer.linkedFile" (dict "root" . "file" "pacer.json") | mustFromJson }}
{{- /* Installations share a Grafana, so each needs its own uid, title and file name. A uid has at most 40 characters. */}}
{{- $_ := set $board "uid" (print "pacer-" (sha256sum $own | trunc 12)) }}
{{- $_ = set $board "title" (printf "pacer (%s)" $own) }}
{{- $fixed := dict "type" "constant" "name" "namespace" "query" $own "hide" 2 }}
{{- $_ = set $board.templating "list" (list (first $board.templating.list) $fixed) }}
apiVersion: v1
kind: ConfigMap
{{ include "pacer.metadata" (merge (dict "root" . "name" (print "pacer-dashboard-" $own)) .Values.dashboard) }}
data:
  pacer-{{ $own }}.json: {{ toJson $board | quote }}
{{- end }}
