{{- /* These are templates because Helm never upgrades a chart's crds/ folder. Each file tells Helm to keep it, however it is applied. */}}
{{- $own := include "pacer.ownCRDs" . | splitList "," }}
{{- range $path, $_ := .Files.Glob "files/pacer.dev_*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if has $crd.metadata.name $own }}
{{- $_ := merge $crd.metadata.annotations (dict
  "argocd.argoproj.io/sync-options" "Prune=false,Delete=false"
  "pacer.dev/schema-digest" ($.Files.Get $path | sha256sum)) }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
