{{- if not .Values.hosted.guestAccountOnly }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tenon.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "tenon.selector" . | nindent 6 }}
{{- end }}
