{{- /* These are templates because Helm never upgrades a chart's crds/ folder. */}}
{{- if ne .Values.crds.manage "never" }}
{{- range $path, $_ := .Files.Glob "files/pacer.dev_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if not (include "pacer.crdKeeper" (dict "root" $ "name" $crd.metadata.name)) }}
{{- $_ := merge $crd.metadata.annotations (dict
  "helm.sh/resource-policy" "keep"
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "pacer.dev/schema-digest" ($.Files.Get $path | sha256sum)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
{{- end }}
