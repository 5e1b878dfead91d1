apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "ibmedic.labels" . | nindent 4 }}
data:
  ibmedic.toml: {{ include "ibmedic.settings" . | quote }}
{{- if not .Values.existingSecret }}
{{- /* An upgrade keeps the key that the agents have. */}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "ibmedic.labels" . | nindent 4 }}
data:
  key: {{ $old.key | default (randAlphaNum 64 | b64enc) }}
  token: {{ $old.token | default (randAlphaNum 64 | b64enc) }}
{{- end }}
