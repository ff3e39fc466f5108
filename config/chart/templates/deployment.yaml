{{- $secrets := include "pacer.secrets" . | fromJson -}}
apiVersion: apps/v1
kind: Deployment
{{ include "pacer.metadata" (dict "root" .) }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    rollingUpdate:
      # A pod that refuses its settings never gets ready, so it never replaces a working one.
      maxUnavailable: 0
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "pacer.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "pacer.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | quote }}
      # A Service named pacer-something would otherwise set PACER_ variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" "dnsConfig" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "pacer.selector" $ | nindent 14 }}
        {{- end }}
      {{- end }}
      containers:
        - name: pacer
          image: {{ include "pacer.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            {{- include "pacer.args" . | trim | nindent 12 }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: metrics
              containerPort: {{ int .Values.ports.metrics }}
            - name: probes
              containerPort: {{ int .Values.ports.probes }}
            {{- if .Values.ui.enabled }}
            - name: ui
              containerPort: {{ int .Values.ports.ui }}
            {{- end }}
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
          {{- range $field := list "resources" "securityContext" }}
          {{- with get $.Values $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          volumeMounts:
            {{- /* Whole volumes: the kubelet never updates a file mounted by subPath. */}}
            {{- range $flag, $_ := $secrets }}
            - name: {{ $flag }}
              mountPath: /etc/pacer/{{ $flag }}
              readOnly: true
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- range $flag, $secret := $secrets }}
        - name: {{ $flag }}
          secret:
            secretName: {{ $secret.existingSecret | quote }}
            items:
              - key: {{ $secret.key | quote }}
                path: value
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int .Values.replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "pacer.metadata" (dict "root" .) }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "pacer.selector" . | nindent 6 }}
{{- end }}
