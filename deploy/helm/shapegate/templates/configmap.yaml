{{- $config := fromToml .Values.config }}
{{- if $config.Error }}
{{- fail (printf "config: %s" $config.Error) }}
{{- end }}
{{- if not (or .Values.upstream $config.upstreams) }}
{{- fail "give the API behind the proxy, as in --set upstream=https://api.openai.com" }}
{{- end }}
{{- range $key := list "listen" "admin" "data_dir" "plugins" "tls" }}
{{- if hasKey $config $key }}
{{- fail (printf "config: leave out %s, which the chart sets" $key) }}
{{- end }}
{{- end }}
{{- /* The comment keeps the file from being empty, which a reload would take for a save in progress. */}}
{{- $text := printf "%s\n# Managed by Helm.\n" .Values.config }}
{{- if .Values.tls.secretName }}
{{- $text = print $text "[tls]\ncert_file = \"/etc/shapegate-tls/tls.crt\"\nkey_file = \"/etc/shapegate-tls/tls.key\"\n" }}
{{- end -}}
# One ConfigMap, so that a contract and its schema change in the same instant.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "shapegate.metadata" . | nindent 2 }}
data: {{- merge (dict "shapegate.toml" $text) .Values.files | toYaml | nindent 2 }}
