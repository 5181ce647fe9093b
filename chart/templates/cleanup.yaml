{{/* Runs after the release is gone, so it brings permissions of its own. */}}

{{- define "tenon.rules.cleanup" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [get, list, patch]
- apiGroups: [karpenter.sh]
  resources: [nodeclaims]
  verbs: [list, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [tenon-leader-election, {{ .Values.karpenterLease | quote }}]
  verbs: [list, watch]
{{- end }}

{{- if and .Values.cleanupOnUninstall (not .Values.dryRun) (not .Values.hosted.cluster) (not .Values.hosted.guestAccountOnly) }}
{{- $name := print (include "tenon.name" .) "-cleanup" }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- include "tenon.grant" (dict "root" . "name" $name "account" $name "annotations" $hook "rules" (include "tenon.rules.cleanup" .)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: {{ $name }}
      {{- include "tenon.pod" . | nindent 6 }}
      containers:
        - name: cleanup
          {{- include "tenon.container" . | nindent 10 }}
          args: [cleanup, {{ printf "--karpenter-lease=%s" .Values.karpenterLease | quote }}]
{{- end }}
