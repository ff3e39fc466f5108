{{- /* What the schema cannot check, or could not explain. */}}

{{- with lookup "apps/v1" "Deployment" .Release.Namespace "pacer" }}
  {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
  {{- if and $release (ne $release $.Release.Name) }}
    {{- fail (printf "the namespace %s already has pacer, from the release %s. A namespace holds one installation: upgrade that release, or use another namespace" $.Release.Namespace $release) }}
  {{- end }}
{{- end }}

{{- with .Values.marathon }}
  {{- if gt (list .basicAuth.existingSecret .dcosToken.existingSecret .dcosServiceAccount.existingSecret | compact | len) 1 }}
    {{- fail "set only one of marathon.basicAuth, marathon.dcosToken and marathon.dcosServiceAccount" }}
  {{- end }}
{{- end }}

{{- with .Values.prometheus }}
  {{- if and .basicAuth.existingSecret .token.existingSecret }}
    {{- fail "set only one of prometheus.basicAuth and prometheus.token" }}
  {{- end }}
  {{- if and .urls (not $.Values.rollouts.enabled) }}
    {{- fail "prometheus.urls needs rollouts.enabled" }}
  {{- end }}
{{- end }}

{{- if eq (int .Values.ports.metrics) (int .Values.ports.probes) }}
  {{- fail "ports.metrics and ports.probes must differ" }}
{{- end }}

{{- if .Values.ui.enabled }}
  {{- if not .Values.ui.tls.existingSecret }}
    {{- fail "ui.enabled needs ui.tls.existingSecret, as the page takes tokens" }}
  {{- end }}
  {{- if has (int .Values.ports.ui) (list (int .Values.ports.metrics) (int .Values.ports.probes)) }}
    {{- fail "ports.ui must differ from ports.metrics and ports.probes" }}
  {{- end }}
{{- end }}

{{- $refused := dict
  "password" "a secret would show in the pod's spec; use bigip.password"
  "dcos-auth-token" "a secret would show in the pod's spec; use marathon.dcosToken"
  "dcos-auth-credentials" "a secret would show in the pod's spec; use marathon.dcosServiceAccount"
  "store" "the replicas must share the cluster as their store"
  "namespace" "pacer's rights cover only the release's namespace"
  "leader-elect" "two pods would write at once, if only during an upgrade"
  "metrics-bind-address" "use ports.metrics"
  "health-probe-bind-address" "use ports.probes" }}
{{- range .Values.extraArgs }}
  {{- $flag := splitList "=" . | first | trimPrefix "--" }}
  {{- with get $refused $flag }}{{ fail (printf "extraArgs must not hold --%s: %s" $flag .) }}{{ end }}
{{- end }}
