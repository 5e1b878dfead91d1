{{- define "ibmedic.image" -}}
{{ required "set image.repository to where the image is" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "ibmedic.labels" -}}
app.kubernetes.io/name: ibmedic
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "ibmedic.settings" -}}
{{- $own := dict
  "collectors" (list (printf "%s-collector.%s.svc" .Release.Name .Release.Namespace))
  "key_file" "secrets/key"
  "http" (dict "token_file" "secrets/token")
  "sweep" (dict "enabled" .Values.collector.sweep)
  "collector" (dict "jobs" false)
  "kubernetes" (dict "enabled" true "cordon" .Values.cordon) }}
{{- /* Helm holds every number as a float, which TOML would tell from a whole one. */}}
{{- regexReplaceAll "(?m)^(\\s*\\w+ = \\d+)\\.0$" (mergeOverwrite $own .Values.settings | toToml) "${1}" }}
{{- end }}

{{- /* RoCE addresses are those of the host, and peers reach an agent where the collector saw it. */}}
{{- define "ibmedic.pod" -}}
hostNetwork: true
dnsPolicy: ClusterFirstWithHostNet
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "ibmedic.configVolume" -}}
- name: config
  projected:
    defaultMode: 0440
    sources:
      - configMap: {name: {{ .Release.Name }}}
      - secret:
          name: {{ .Values.existingSecret | default .Release.Name }}
          items:
            - {key: key, path: secrets/key}
            - {key: token, path: secrets/token}
{{- end }}
