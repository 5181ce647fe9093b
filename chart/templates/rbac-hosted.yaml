{{/* In the management cluster, Tenon gets rights in two namespaces and none beyond. */}}

{{- define "tenon.rules.controlPlane" }}
- apiGroups: [hypershift.openshift.io]
  resources: [hostedcontrolplanes]
  verbs: [get, list, watch{{ if not .Values.dryRun }}, patch{{ end }}]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [karpenter, karpenter-operator]
  verbs: [list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments, machinesets, machines]
  verbs: [get, list, watch{{ if and (eq .Values.machinePools "scale") (not .Values.dryRun) }}, patch{{ end }}]
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [awsmachinetemplates]
  verbs: [list, watch]
{{- if not .Values.dryRun }}
- apiGroups: [hypershift.openshift.io]
  resources: [hostedcontrolplanes/status]
  verbs: [patch]
# For user data. Those Secrets have a hash in their names, so the rule cannot name them.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [karpenter-subnets]
  verbs: [get, patch]
{{- end }}
{{- end }}

{{- define "tenon.rules.hostedCluster" }}
- apiGroups: [hypershift.openshift.io]
  resources: [hostedclusters]
  resourceNames: [{{ base .Values.hosted.cluster | quote }}]
  verbs: [get, list, watch]
- apiGroups: [hypershift.openshift.io]
  resources: [nodepools]
  verbs: [get, list, watch]
{{- if not .Values.dryRun }}
# Each node class has a NodePool without replicas, and a ConfigMap with its kubelet settings.
- apiGroups: [hypershift.openshift.io]
  resources: [nodepools]
  verbs: [create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, patch, delete]
{{- end }}
{{- end }}

{{- define "tenon.rules.guest" }}
- apiGroups: [karpenter.hypershift.openshift.io]
  resources: [openshiftec2nodeclasses]
  verbs: [get, list, watch, create, patch]
- apiGroups: [karpenter.hypershift.openshift.io]
  resources: [openshiftec2nodeclasses/status]
  verbs: [patch]
- apiGroups: [karpenter.k8s.aws]
  resources: [ec2nodeclasses]
  verbs: [create, delete]
# When the cluster is deleted.
- apiGroups: [karpenter.sh]
  resources: [nodepools]
  verbs: [delete]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests]
  verbs: [get, list, watch]
- apiGroups: [certificates.k8s.io]
  resources: [certificatesigningrequests/approval]
  verbs: [patch]
- apiGroups: [certificates.k8s.io]
  resources: [signers]
  resourceNames: [kubernetes.io/kube-apiserver-client-kubelet, kubernetes.io/kubelet-serving]
  verbs: [approve]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames: [node-classes.tenon.sh]
  verbs: [get, list, watch, patch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [create]
{{- end }}

{{- $common := dict "root" . "account" (include "tenon.serviceAccount" .) "name" (print (include "tenon.name" .) "-hosted") }}
{{- if include "tenon.hosted.inManagement" . }}
{{- $cluster := .Values.hosted.cluster }}
{{- if not (regexMatch "^[^/]+/[^/]+$" $cluster) }}{{ fail "write hosted.cluster as NAMESPACE/NAME" }}{{ end }}
{{- $namespace := printf "%s-%s" (dir $cluster) (base $cluster | replace "." "-") }}
{{- if ne $namespace .Release.Namespace }}{{ fail (printf "install this release in the control plane's namespace, %s" $namespace) }}{{ end }}
{{- include "tenon.grant" (merge (dict "namespace" $namespace "rules" (include "tenon.rules.controlPlane" .)) $common) }}
{{- /* The releases of other clusters share this namespace, and may have the same name. */}}
{{- include "tenon.grant" (merge (dict "name" (print $common.name "-" (base $cluster)) "namespace" (dir $cluster) "rules" (include "tenon.rules.hostedCluster" .)) $common) }}
{{- else if and .Values.hosted.guestAccountOnly (not .Values.dryRun) }}
{{- include "tenon.grant" (merge (dict "rules" (include "tenon.rules.guest" .)) $common) }}
{{- end }}
