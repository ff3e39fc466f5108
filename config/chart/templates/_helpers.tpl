{{/* Objects have fixed names, like pacer's lease: a namespace holds one installation. */}}

{{- define "pacer.selector" -}}
app.kubernetes.io/name: pacer
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "pacer.labels" -}}
{{ include "pacer.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service | quote }}
{{- end }}

{{/* Takes root, and optionally name, namespace, labels and annotations. */}}
{{- define "pacer.metadata" -}}
metadata:
  name: {{ .name | default "pacer" | quote }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  labels:
    {{- merge (include "pacer.labels" .root | fromYaml) (.labels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- define "pacer.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default ($.Chart.AppVersion | replace "+" "_") }}{{ end }}
{{- end -}}
{{- end }}

{{/* The Secrets in use, keyed by the flag that reads each. */}}
{{- define "pacer.secrets" -}}
{{- $used := dict }}
{{- range $flag, $secret := dict
  "password-file" .Values.bigip.password
  "bigip-ca-cert" .Values.bigip.ca
  "marathon-auth-credential-file" .Values.marathon.basicAuth
  "dcos-auth-token-file" .Values.marathon.dcosToken
  "dcos-auth-credentials-file" .Values.marathon.dcosServiceAccount
  "notify-url-file" .Values.rollouts.notifyURL
  "marathon-ca-cert" .Values.marathon.ca
  "prometheus-credential-file" .Values.prometheus.basicAuth
  "prometheus-token-file" .Values.prometheus.token
  "prometheus-ca-cert" .Values.prometheus.ca }}
  {{- if $secret.existingSecret }}{{ $_ := set $used $flag $secret }}{{ end }}
{{- end }}
{{- if .Values.ui.enabled }}
  {{- range $flag, $key := dict "ui-tls-cert" "tls.crt" "ui-tls-key" "tls.key" }}
    {{- $_ := set $used $flag (dict "existingSecret" $.Values.ui.tls.existingSecret "key" $key) }}
  {{- end }}
{{- end }}
{{- toJson $used }}
{{- end }}

{{- define "pacer.args" -}}
{{- $v := .Values }}
{{- $args := list "run" "--store=kubernetes" (print "--namespace=" .Release.Namespace) "--leader-elect=true" }}
{{- range $flag, $values := dict
  "marathon" $v.marathon.urls
  "hostname" $v.bigip.hosts
  "partition" $v.partitions
  "rollout-prefix" $v.rollouts.prefixes
  "prometheus" $v.prometheus.urls
  "haproxy-fleet-group" (ternary $v.fleet.groups list $v.fleet.enabled)
  "endpoints-namespace" $v.endpoints.namespaces
  "address-pool" $v.addressPools
  "app-limit" $v.appLimits
  "app-prefix" $v.appPrefixes }}
  {{- range $values }}{{ $args = append $args (printf "--%s=%s" $flag .) }}{{ end }}
{{- end }}
{{- range $flag, $value := dict
  "username" $v.bigip.username
  "bigip-cert-fingerprint" (join "," $v.bigip.fingerprints)
  "bigip-sync-group" $v.bigip.syncGroup
  "owner-id" $v.ownerID
  "health-check" $v.healthCheck
  "dry-run" $v.dryRun
  "require-approval" $v.requireApproval
  "enable-rollouts" $v.rollouts.enabled
  "verify-interval" $v.verifyInterval
  "address-reuse-delay" (and $v.addressPools $v.addressReuseDelay)
  "ui-address" (and $v.ui.enabled (printf ":%d" (int $v.ports.ui)))
  "ui-runbook-url" (and $v.ui.enabled $v.runbookURL)
  "log-level" $v.log.level
  "log-format" $v.log.format
  "metrics-bind-address" (printf ":%d" (int $v.ports.metrics))
  "health-probe-bind-address" (printf ":%d" (int $v.ports.probes)) }}
  {{- if $value }}{{ $args = append $args (printf "--%s=%v" $flag $value) }}{{ end }}
{{- end }}
{{- range $flag, $_ := include "pacer.secrets" . | fromJson }}
  {{- $args = append $args (printf "--%s=/etc/pacer/%s/value" $flag $flag) }}
{{- end }}
{{- range concat $args ($v.extraArgs | default list) }}
{{- /* The kubelet expands $(NAME) and turns $$ into $. */}}
- {{ replace "$" "$$" . | quote }}
{{- end }}
{{- end }}

{{/* Takes root and a CRD's name. Prints who else has that CRD, or nothing if this release may write it. */}}
{{- define "pacer.crdKeeper" -}}
{{- if eq .root.Values.crds.manage "auto" }}
  {{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" .name }}
    {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
    {{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" "" . }}
    {{- if not $release -}}
      something other than Helm
    {{- else if or (ne $release $.root.Release.Name) (ne $namespace $.root.Release.Namespace) -}}
      the release {{ $release }} in the namespace {{ $namespace }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The names of the CRDs that this release writes, with commas between. */}}
{{- define "pacer.ownCRDs" -}}
{{- $names := list }}
{{- range $path, $_ := .Files.Glob "files/pacer.dev_*.yaml" }}
  {{- $name := ($.Files.Get $path | fromYaml).metadata.name }}
  {{- if and (ne $.Values.crds.manage "never") (not (include "pacer.crdKeeper" (dict "root" $ "name" $name))) }}
    {{- $names = append $names $name }}
  {{- end }}
{{- end }}
{{- join "," $names }}
{{- end }}
