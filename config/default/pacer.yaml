apiVersion: apps/v1
kind: Deployment
metadata:
  name: pacer
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      serviceAccountName: pacer
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels: {app.kubernetes.io/name: pacer}
      containers:
        - name: pacer
          image: pacer
          args:
            - run
            - --store=kubernetes
            - --config=/etc/pacer/config/pacer.yaml
            - --password-file=/etc/pacer/secrets/password
            - --metrics-bind-address=:8080
            - --health-probe-bind-address=:8081
          env:
            - name: PACER_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/pacer/config, readOnly: true}
            - {name: secrets, mountPath: /etc/pacer/secrets, readOnly: true}
      volumes:
        - name: config
          # Not "pacer": kustomize would add the ConfigMap's hash to the lease's name in the Role too.
          configMap: {name: pacer-config}
        - name: secrets
          secret: {secretName: bigip}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: pacer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: pacer}
---
apiVersion: v1
kind: Service
metadata:
  name: pacer
spec:
  clusterIP: None
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
