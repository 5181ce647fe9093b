{{- define "tenon.rules.read" }}
- apiGroups: [""]
  resources: [pods, nodes, namespaces, persistentvolumes, persistentvolumeclaims]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [replicasets]
  verbs: [get]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [storageclasses, csinodes, volumeattachments]
  verbs: [list, watch]
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodeclaims, nodeoverlays]
  verbs: [get, list, watch]
- apiGroups: [karpenter.k8s.aws]
  resources: [ec2nodeclasses]
  verbs: [get, list, watch]
- apiGroups: [tenon.sh]
  resources: [clusterlimits]
  verbs: [get, list, watch]
- apiGroups: [autoscaling.x-k8s.io]
  resources: [capacityquotas]
  verbs: [list, watch]
# Machines that a machine pool has been asked for count toward the limit.
- apiGroups: [machine.openshift.io]
  resources: [machinesets, machines]
  verbs: [get, list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets, machines]
  verbs: [get, list, watch]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [awsmachinetemplates]
  verbs: [list, watch]
- apiGroups: [hypershift.openshift.io]
  resources: [nodepools]
  verbs: [get, list, watch]
- apiGroups: [autoscaling.openshift.io]
  resources: [machineautoscalers, clusterautoscalers]
  verbs: [list, watch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ .Values.karpenterLease | quote }}]
  verbs: [list, watch]
# Its address goes into the nodes' user data.
- apiGroups: [""]
  resources: [services]
  resourceNames: [kube-dns]
  verbs: [get]
{{- end }}

{{- define "tenon.rules.write" }}
- apiGroups: [karpenter.sh]
  resources: [nodeclaims]
  verbs: [create, patch, delete]
- apiGroups: [karpenter.sh]
  resources: [nodepools, nodepools/status, nodeclaims/status, nodeoverlays/status]
  verbs: [patch]
# For owner references that hold up their owner's deletion.
- apiGroups: [karpenter.sh]
  resources: [nodepools/finalizers, nodeclaims/finalizers]
  verbs: [update]
- apiGroups: [karpenter.k8s.aws]
  resources: [ec2nodeclasses, ec2nodeclasses/status]
  verbs: [patch]
- apiGroups: [tenon.sh]
  resources: [clusterlimits]
  verbs: [create, patch, delete]
- apiGroups: [tenon.sh]
  resources: [clusterlimits/status]
  verbs: [patch]
# A pod is patched to steer it, and deleted when its node's terminationGracePeriod runs out.
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [patch, delete]
- apiGroups: [""]
  resources: [pods/eviction, events]
  verbs: [create]
{{- if eq .Values.machinePools "scale" }}
- apiGroups: [machine.openshift.io]
  resources: [machinesets, machines]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets, machines]
  verbs: [patch]
- apiGroups: [hypershift.openshift.io]
  resources: [nodepools]
  verbs: [patch]
{{- end }}
{{- if .Values.rbac.restartDeployments }}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [patch]
{{- end }}
{{- end }}

{{- define "tenon.rules.own" }}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [tenon-leader-election]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [tenon-slots]
  verbs: [get, patch]
# Creation cannot be limited by name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
{{- end }}

{{- $name := include "tenon.name" . }}
{{- $common := dict "root" . "account" (include "tenon.serviceAccount" .) }}
{{- if .Values.serviceAccount.create }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $common.account | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- end }}

{{- if not (include "tenon.hosted.inManagement" .) }}
{{- include "tenon.grant" (merge (dict "name" (print $name "-read") "rules" (include "tenon.rules.read" .)) $common) }}
{{- if not .Values.dryRun }}
{{- include "tenon.grant" (merge (dict "name" (print $name "-write") "rules" (include "tenon.rules.write" .)) $common) }}
{{- end }}
{{- end }}
{{- if not (or .Values.dryRun .Values.hosted.guestAccountOnly) }}
{{- include "tenon.grant" (merge (dict "name" $name "namespace" .Release.Namespace "rules" (include "tenon.rules.own" .)) $common) }}
{{- end }}

{{- with and (not .Values.hosted.guestAccountOnly) .Values.limitConfigMap }}
{{- if not (regexMatch "^[^/]+/[^/]+$" .) }}{{ fail "write limitConfigMap as NAMESPACE/NAME" }}{{ end }}
{{- $rules := list (dict "apiGroups" (list "") "resources" (list "configmaps") "resourceNames" (list (base .)) "verbs" (list "get" "list" "watch")) }}
{{- include "tenon.grant" (merge (dict "name" (print $name "-limit" (empty $.Values.hosted.cluster | ternary "" (print "-" $.Release.Namespace))) "namespace" (dir .) "rules" (toYaml $rules)) $common) }}
{{- end }}
