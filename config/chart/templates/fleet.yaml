{{- /* The fleet has a name label of its own, so that no selector of the central pacer matches it. */}}
{{- define "pacer.fleetSelector" -}}
app.kubernetes.io/name: pacer-haproxy
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- /* Takes what pacer.metadata does. */}}
{{- define "pacer.fleetMetadata" -}}
{{- $object := include "pacer.metadata" (merge (dict) . (dict "name" "pacer-haproxy")) | fromYaml }}
{{- $_ := set $object.metadata.labels "app.kubernetes.io/name" "pacer-haproxy" }}
{{- toYaml $object }}
{{- end }}

{{- if .Values.fleet.enabled }}
{{- $fleet := .Values.fleet }}
{{- $account := list (dict "kind" "ServiceAccount" "name" $fleet.serviceAccount.name "namespace" .Release.Namespace) }}
{{- if eq $fleet.serviceAccount.name .Values.serviceAccount.name }}
  {{- fail "fleet.serviceAccount.name must differ from serviceAccount.name, whose rights the fleet must not have" }}
{{- end }}
{{- $ports := concat (values $fleet.ports) (values .Values.ports) | toStrings }}
{{- if ne (len $ports) (len (uniq $ports)) }}
  {{- fail "the values under ports and fleet.ports must all differ" }}
{{- end }}
{{- if .Values.dryRun }}
  {{- fail "a fleet has no dry run: turn off dryRun or fleet.enabled" }}
{{- end }}
{{- range $fleet.extraArgs }}
  {{- $flag := splitList "=" . | first | trimPrefix "--" }}
  {{- if has $flag (list "namespace" "data-dir" "haproxy-name" "haproxy-stop-on-exit" "haproxy-http-address" "haproxy-https-address" "haproxy-stats-address" "metrics-bind-address" "health-probe-bind-address") }}
    {{- fail (printf "fleet.extraArgs must not hold --%s, which the chart sets" $flag) }}
  {{- end }}
{{- end }}

{{- if $fleet.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
{{ include "pacer.fleetMetadata" (dict "root" . "name" $fleet.serviceAccount.name "annotations" $fleet.serviceAccount.annotations) }}
{{- end }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "pacer.fleetMetadata" (dict "root" .) }}
rules:
  {{- (.Files.Get "files/fleet_role.yaml" | fromYaml).rules | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
{{ include "pacer.fleetMetadata" (dict "root" .) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pacer-haproxy}
subjects:
  {{- toYaml $account | nindent 2 }}
{{- if .Values.rbac.clusterRole }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print "pacer-haproxy:" .Release.Namespace | quote }}
  labels:
    {{- include "pacer.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ print "pacer:" .Release.Namespace | quote }}}
subjects:
  {{- toYaml $account | nindent 2 }}
{{- $policy := print "pacer-haproxy." .Release.Namespace }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $policy | quote }}
  labels:
    {{- include "pacer.labels" . | nindent 4 }}
spec:
  {{- (.Files.Get "files/fleet_policy.yaml" | splitList "\n---\n" | first | fromYaml).spec | toYaml | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $policy | quote }}
  labels:
    {{- include "pacer.labels" . | nindent 4 }}
spec:
  policyName: {{ $policy | quote }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "pacer.fleetMetadata" (dict "root" .) }}
spec:
  replicas: {{ int $fleet.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "pacer.fleetSelector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "pacer.fleetSelector" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $fleet.serviceAccount.name | quote }}
      # The Service pacer-haproxy would otherwise set PACER_HAPROXY_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      {{- range $field, $value := dict "securityContext" .Values.podSecurityContext "imagePullSecrets" .Values.imagePullSecrets "priorityClassName" .Values.priorityClassName "nodeSelector" $fleet.nodeSelector "tolerations" $fleet.tolerations }}
      {{- if $value }}
      {{- dict $field $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "pacer.fleetSelector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: haproxy
          image: {{ include "pacer.image" (dict "Values" $fleet "Chart" .Chart) | quote }}
          imagePullPolicy: {{ $fleet.image.pullPolicy }}
          env:
            - name: PACER_HAPROXY_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
          args:
            - haproxy
            - --namespace={{ .Release.Namespace }}
            - --data-dir=/var/lib/pacer
            - --haproxy-stop-on-exit=true
            - --haproxy-http-address=:{{ int $fleet.ports.http }}
            - --haproxy-https-address=:{{ int $fleet.ports.https }}
            - --haproxy-stats-address=:{{ int $fleet.ports.stats }}
            - --metrics-bind-address=:{{ int .Values.ports.metrics }}
            - --health-probe-bind-address=:{{ int .Values.ports.probes }}
            - --owner-id={{ .Values.ownerID }}
            - --verify-interval={{ .Values.verifyInterval }}
            - --log-level={{ .Values.log.level }}
            - --log-format={{ .Values.log.format }}
            {{- range $fleet.groups }}
            - {{ print "--haproxy-group=" . | replace "$" "$$" | quote }}
            {{- end }}
            {{- range $fleet.extraArgs }}
            - {{ replace "$" "$$" . | quote }}
            {{- end }}
          ports:
            {{- range $name, $port := merge (dict) .Values.ports $fleet.ports }}
            - {name: {{ $name }}, containerPort: {{ int $port }}}
            {{- end }}
          lifecycle:
            # HAProxy must go on accepting until the Service has stopped sending to it.
            preStop: {exec: {command: [sleep, "10"]}}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          {{- range $field, $value := dict "resources" $fleet.resources "securityContext" .Values.securityContext }}
          {{- if $value }}
          {{- dict $field $value | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/pacer}
            {{- with $fleet.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - {name: data, emptyDir: {}}
        {{- with $fleet.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: Service
{{ include "pacer.fleetMetadata" (dict "root" . "annotations" $fleet.service.annotations) }}
spec:
  type: {{ $fleet.service.type }}
  {{- if ne $fleet.service.type "ClusterIP" }}
  # Otherwise HAProxy would see a node's address, and allowed sources could admit everyone.
  externalTrafficPolicy: Local
  {{- end }}
  selector:
    {{- include "pacer.fleetSelector" . | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: http}
    - {name: https, port: 443, targetPort: https}
    {{- range $fleet.service.extraPorts }}
    - {name: tcp-{{ int . }}, port: {{ int . }}}
    {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int $fleet.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "pacer.fleetMetadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pacer.fleetSelector" . | nindent 6 }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
---
# Pods are scraped directly, so that the Service, which may be public, need not expose the statistics.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "pacer.fleetMetadata" (dict "root" . "labels" .Values.serviceMonitor.labels) }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "pacer.fleetSelector" . | nindent 6 }}
  podMetricsEndpoints:
    {{- range list "metrics" "stats" }}
    - {port: {{ . }}, interval: {{ $.Values.serviceMonitor.interval | quote }}}
    {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "pacer.fleetMetadata" (dict "root" . "labels" .Values.prometheusRule.labels) }}
spec:
  {{- include "pacer.rules" (dict "root" . "file" "haproxy.rules.yaml") | nindent 2 }}
{{- end }}
{{- end }}
