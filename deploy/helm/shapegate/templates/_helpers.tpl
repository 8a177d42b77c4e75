{{/* Short enough to take "-admin". */}}
{{- define "shapegate.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 57 | trimSuffix "-" }}
{{- end }}

{{- define "shapegate.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "shapegate.labels" -}}
{{ include "shapegate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "shapegate.metadata" -}}
name: {{ include "shapegate.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels: {{- include "shapegate.labels" . | nindent 2 }}
{{- end }}

{{/* The pause before SIGTERM, the config's limits.drain, and time to flush the journal. */}}
{{- define "shapegate.graceSeconds" -}}
{{- $drain := fromToml .Values.config | dig "limits" "drain" "120s" | toString }}
{{- if not (regexMatch "^[1-9][0-9]*[smh]$" $drain) }}
{{- fail (printf "config: write limits.drain as in 90s, 5m or 1h, so that the chart can cover it; it is %q" $drain) }}
{{- end }}
{{- $unit := get (dict "s" 1 "m" 60 "h" 3600) (trunc -1 $drain) }}
{{- add .Values.preStopSeconds (mul (trimAll "smh" $drain | atoi) $unit) 10 }}
{{- end }}
