{{- if .Values.ui.enabled }}
apiVersion: v1
kind: Service
{{ include "pacer.metadata" (dict "root" . "name" "pacer-page" "annotations" .Values.ui.service.annotations) }}
spec:
  type: {{ .Values.ui.service.type }}
  # A standby serves the page too.
  selector:
    {{- include "pacer.selector" . | nindent 4 }}
  ports:
    - name: https
      port: 443
      targetPort: ui
      appProtocol: https
{{- if .Values.rbac.create }}
---
# No pod runs as this account. Its tokens are for people who sign in.
apiVersion: v1
kind: ServiceAccount
{{ include "pacer.metadata" (dict "root" . "name" "pacer-page") }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "pacer.metadata" (dict "root" . "name" "pacer-page") }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pacer-viewer}
subjects:
  - {kind: ServiceAccount, name: pacer-page, namespace: {{ quote .Release.Namespace }}}
{{- end }}
{{- end }}
