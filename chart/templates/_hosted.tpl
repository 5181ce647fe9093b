{{/* What hosted mode adds to the pod. Each gives nothing outside it. */}}

{{- define "tenon.hosted.inManagement" -}}
{{- if and .Values.hosted.cluster (not .Values.hosted.guestAccountOnly) }}true{{ end -}}
{{- end -}}

{{- define "tenon.hosted.mints" -}}
{{- if and .Values.hosted.cluster .Values.hosted.credentialsSecret (eq .Values.cloud "aws") }}true{{ end -}}
{{- end -}}

{{/* Without it, HyperShift's network policy keeps the pod from the management cluster's API server. */}}
{{- define "tenon.hosted.labels" -}}
{{- if .Values.hosted.cluster }}
hypershift.openshift.io/need-management-kas-access: "true"
{{- end }}
{{- end -}}

{{- define "tenon.hosted.args" -}}
{{- with .Values.hosted.cluster }}
- {{ printf "--hosted-cluster=%s" . | quote }}
- --kubeconfig=/etc/guest/kubeconfig
{{- end }}
{{- end -}}

{{- define "tenon.hosted.volumes" -}}
{{- if .Values.hosted.cluster }}
- name: guest
  secret: {secretName: {{ quote .Values.hosted.kubeconfigSecret }}}
{{- end }}
{{- if include "tenon.hosted.mints" . }}
- name: credentials
  secret: {secretName: {{ quote .Values.hosted.credentialsSecret }}}
- name: token
  emptyDir: {medium: Memory}
{{- end }}
{{- end -}}

{{- define "tenon.hosted.mounts" -}}
{{- if .Values.hosted.cluster }}
- {name: guest, mountPath: /etc/guest, readOnly: true}
{{- end }}
{{- if include "tenon.hosted.mints" . }}
- {name: credentials, mountPath: /etc/provider, readOnly: true}
- {name: token, mountPath: /var/run/secrets/openshift/serviceaccount}
{{- end }}
{{- end -}}

{{/* AutoNode's IAM role trusts the guest's ServiceAccount kube-system/karpenter. */}}
{{- define "tenon.hosted.minter" -}}
{{- if include "tenon.hosted.mints" . -}}
{{- $_ := required "set settings.region to the cluster's AWS region" .Values.settings.region -}}
initContainers:
  - name: token-minter
    image: {{ required "set hosted.tokenMinterImage to the image of the Deployment control-plane-operator" .Values.hosted.tokenMinterImage | quote }}
    restartPolicy: Always
    command: [/usr/bin/control-plane-operator, token-minter]
    args:
      - --token-audience=openshift
      - --service-account-namespace=kube-system
      - --service-account-name=karpenter
      - --token-file=/var/run/secrets/openshift/serviceaccount/token
      - --kubeconfig=/etc/guest/kubeconfig
    startupProbe:
      exec: {command: [test, -f, /var/run/secrets/openshift/serviceaccount/token]}
      periodSeconds: 1
      failureThreshold: 60
    resources:
      requests: {cpu: 10m, memory: 30Mi}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
    volumeMounts: {{ include "tenon.hosted.mounts" . | fromYamlArray | toJson }}
{{- end -}}
{{- end -}}
