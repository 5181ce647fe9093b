{{- if not .Values.hosted.guestAccountOnly }}
{{- $settings := .Values.settings }}
{{- $hosted := .Values.hosted.cluster }}
{{- if and (eq .Values.cloud "aws") (not $settings.clusterName) (not $hosted) }}
{{- fail "set settings.clusterName to the name of the cluster" }}
{{- end }}
{{- $gates := list }}
{{- range $name, $on := $settings.featureGates }}
{{- $gates = append $gates (printf "%s=%v" (title $name) $on) }}
{{- end }}
{{- $env := dict
  "AWS_REGION" $settings.region
  "BATCH_IDLE_DURATION" $settings.batchIdleDuration
  "BATCH_MAX_DURATION" $settings.batchMaxDuration
  "CLUSTER_CA_BUNDLE" $settings.clusterCABundle
  "CLUSTER_ENDPOINT" $settings.clusterEndpoint
  "CLUSTER_NAME" $settings.clusterName
  "FEATURE_GATES" (join "," $gates)
  "HEALTH_PROBE_PORT" .Values.ports.probes
  "INTERRUPTION_QUEUE" $settings.interruptionQueue
  "ISOLATED_VPC" $settings.isolatedVPC
  "LEADER_ELECTION_NAMESPACE" .Release.Namespace
  "LOG_LEVEL" .Values.logLevel
  "METRICS_PORT" .Values.ports.metrics
  "MIN_VALUES_POLICY" $settings.minValuesPolicy
  "PREFERENCE_POLICY" $settings.preferencePolicy
  "RESERVED_ENIS" $settings.reservedENIs
  "VM_MEMORY_OVERHEAD_PERCENT" $settings.vmMemoryOverheadPercent
}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "tenon.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate:
      # The replicas keep apart, so a third one may have no node to go to.
      maxUnavailable: 1
  selector:
    matchLabels: {{- include "tenon.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tenon.labels" . | fromYaml) (include "tenon.hosted.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "tenon.serviceAccount" . | quote }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      {{- include "tenon.pod" . | nindent 6 }}
      {{- if .Values.affinity }}
      affinity: {{ toJson .Values.affinity }}
      {{- else }}
      affinity:
        {{- if not $hosted }}
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: karpenter.sh/nodepool
                    operator: DoesNotExist
        {{- end }}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {{- include "tenon.selector" . | nindent 18 }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tenon.selector" . | nindent 14 }}
      volumes: {{ concat (include "tenon.hosted.volumes" . | fromYamlArray) .Values.extraVolumes | default list | toJson }}
      {{- with include "tenon.hosted.minter" . }}{{ nindent 6 . }}{{ end }}
      containers:
        - name: tenon
          {{- include "tenon.container" . | nindent 10 }}
          args:
            - run
            - --cloud={{ .Values.cloud }}
            - --machine-pools={{ .Values.machinePools }}
            - {{ printf "--karpenter-lease=%s" .Values.karpenterLease | quote }}
            {{- range include "tenon.hosted.args" . | fromYamlArray }}
            - {{ quote . }}
            {{- end }}
            {{- if .Values.dryRun }}
            - --dry-run
            {{- end }}
            {{- with .Values.limitConfigMap }}
            - {{ printf "--limit-configmap=%s" . | quote }}
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- range $name, $value := $env }}
            {{- if not (has (toString $value) (list "" "<nil>")) }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- end }}
            {{- if include "tenon.hosted.mints" . }}
            - name: AWS_SHARED_CREDENTIALS_FILE
              value: /etc/provider/credentials
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: {{ .Values.ports.metrics }}
            - name: probes
              containerPort: {{ .Values.ports.probes }}
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            initialDelaySeconds: 10
            # One decision on a very large cluster can keep the process busy for seconds.
            timeoutSeconds: 30
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            timeoutSeconds: 30
          resources: {{ toJson .Values.resources }}
          volumeMounts: {{ concat (include "tenon.hosted.mounts" . | fromYamlArray) .Values.extraVolumeMounts | default list | toJson }}
{{- end }}
