{{- /* The rules come from the files that `make manifests` copies from config/rbac. */}}
{{- $rules := dict }}
{{- range $path, $_ := .Files.Glob "files/*role.yaml" }}
  {{- range $.Files.Get $path | splitList "\n---\n" }}
    {{- $role := fromYaml . }}
    {{- $_ := set $rules (print $role.kind "/" $role.metadata.name) $role.rules }}
  {{- end }}
{{- end }}
{{- $account := list (dict "kind" "ServiceAccount" "name" .Values.serviceAccount.name "namespace" .Release.Namespace) }}

{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "pacer.metadata" (dict "root" . "name" .Values.serviceAccount.name "annotations" .Values.serviceAccount.annotations) }}
{{- end }}

{{- if .Values.rbac.create }}
{{- range $name, $subjects := dict "pacer" $account "pacer-viewer" .Values.rbac.viewers "pacer-on-call" .Values.rbac.onCall }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "pacer.metadata" (dict "root" $ "name" $name) }}
rules:
  {{- get $rules (print "Role/" $name) | toYaml | nindent 2 }}
{{- with $subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "pacer.metadata" (dict "root" $ "name" $name) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- /* These names hold the release's namespace, as two installations may read the same Services. */}}
{{- range .Values.endpoints.namespaces }}
{{- $name := print "pacer-endpoints:" $.Release.Namespace }}
{{- $metadata := include "pacer.metadata" (dict "root" $ "name" $name "namespace" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ $metadata }}
rules:
  {{- get $rules "Role/pacer-endpoints" | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ quote $name }}}
subjects:
  {{- toYaml $account | nindent 2 }}
{{- end }}

{{- range $role, $wanted := dict "pacer" .Values.rbac.clusterRole "pacer-nodes" .Values.endpoints.nodePorts }}
{{- if $wanted }}
{{- $name := print $role ":" $.Release.Namespace | quote }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "pacer.labels" $ | nindent 4 }}
rules:
  {{- get $rules (print "ClusterRole/" $role) | default list | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "pacer.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  {{- toYaml $account | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
