{{- if not .Values.hosted.guestAccountOnly }}
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tenon.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tenon.labels" . | nindent 4 }}
spec:
  selector: {{- include "tenon.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.ports.metrics }}
      targetPort: metrics
{{- end }}
