{{/* What the simulated cloud needs beyond the controller's own permissions, to stand in for EC2 and the kubelets. */}}

{{- define "tenon.rules.kubelet" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [create]
- apiGroups: [""]
  resources: [nodes/status, pods/status]
  verbs: [patch]
{{- end }}

{{- define "tenon.rules.heartbeats" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, patch]
{{- end }}

{{- define "tenon.rules.instances" }}
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch{{ if not .Values.dryRun }}, create, patch, delete{{ end }}]
{{- end }}

{{- if eq .Values.cloud "simulated" }}
{{- $common := dict "root" . "account" (include "tenon.serviceAccount" .) "name" (print (include "tenon.name" .) "-simulated") }}
{{- if not .Values.hosted.guestAccountOnly }}
{{- include "tenon.grant" (merge (dict "namespace" .Release.Namespace "rules" (include "tenon.rules.instances" .)) $common) }}
{{- end }}
{{- if not (or .Values.dryRun (include "tenon.hosted.inManagement" .)) }}
{{- include "tenon.grant" (merge (dict "rules" (include "tenon.rules.kubelet" .)) $common) }}
{{- include "tenon.grant" (merge (dict "namespace" "kube-node-lease" "rules" (include "tenon.rules.heartbeats" .)) $common) }}
{{- end }}
{{- end }}
