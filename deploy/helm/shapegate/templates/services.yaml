apiVersion: v1
kind: Service
metadata: {{- include "shapegate.metadata" . | nindent 2 }}
  annotations: {{- toYaml .Values.service.annotations | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "shapegate.selector" . | nindent 4 }}
  ports:
    - name: {{ if .Values.tls.secretName }}https{{ else }}http{{ end }}
      port: {{ .Values.service.port }}
      targetPort: proxy
---
# Apart from the proxy's, so that a load balancer for apps does not publish the metrics too.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "shapegate.name" . }}-admin
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "shapegate.labels" . | nindent 4 }}
    app.kubernetes.io/component: admin
spec:
  clusterIP: None
  # A draining pod still counts exchanges.
  publishNotReadyAddresses: true
  selector: {{- include "shapegate.selector" . | nindent 4 }}
  ports:
    - name: admin
      port: 8701
      targetPort: admin
