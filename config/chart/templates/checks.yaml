{{- /* What the schema cannot check, or could not explain. */}}

{{- with lookup "apps/v1" "Deployment" .Release.Namespace "pacer" }}
  {{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
  {{- if and $release (ne $release $.Release.Name) }}
    {{- fail (printf "the namespace %s already has pacer, from the release %s. A namespace holds one installation: upgrade that release, or use another namespace" $.Release.Namespace $release) }}
  {{- end }}

  {{- /* Helm deletes what a release no longer renders, unless the live object says to keep it. */}}
  {{- $own := include "pacer.ownCRDs" $ | splitList "," }}
  {{- range $name := dig "metadata" "annotations" "pacer.dev/crds" "" . | splitList "," | compact }}
    {{- if not (has $name $own) }}
      {{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $name }}
        {{- if ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" .) "keep" }}
          {{- fail (printf "the CRD %s was replaced outside Helm, so this upgrade would delete it with all its objects. First run: kubectl annotate crd %s helm.sh/resource-policy=keep" $name $name) }}
        {{- end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with .Values.marathon }}
  {{- if gt (list .basicAuth.existingSecret .dcosToken.existingSecret .dcosServiceAccount.existingSecret | compact | len) 1 }}
    {{- fail "set only one of marathon.basicAuth, marathon.dcosToken and marathon.dcosServiceAccount" }}
  {{- end }}
{{- end }}

{{- if eq (int .Values.ports.metrics) (int .Values.ports.probes) }}
  {{- fail "ports.metrics and ports.probes must differ" }}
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
