apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "shapegate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.maxUnavailable }}
  # Pods that cannot start must not keep a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "shapegate.selector" . | nindent 6 }}
