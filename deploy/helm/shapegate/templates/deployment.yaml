apiVersion: apps/v1
kind: Deployment
metadata: {{- include "shapegate.metadata" . | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "shapegate.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "shapegate.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ include "shapegate.graceSeconds" . }}
      automountServiceAccountToken: false
      # They would add variables that begin with SHAPEGATE_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      imagePullSecrets: {{- toYaml .Values.image.pullSecrets | nindent 8 }}
      containers:
        - name: shapegate
          image: "{{ required "give the image that you built, as in --set image.repository=REGISTRY/shapegate" .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [serve, --plugins, /etc/shapegate-plugins]
          env:
            {{- with .Values.upstream }}
            - name: SHAPEGATE_UPSTREAM
              value: {{ quote . }}
            {{- end }}
            {{- with .Values.console.secretName }}
            - name: SHAPEGATE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef:
                  name: {{ quote . }}
                  key: token
            {{- end }}
            {{- with .Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: proxy
              containerPort: 8700
            - name: admin
              containerPort: 8701
          # Nothing listens until every plugin is compiled, and a large one takes many seconds.
          startupProbe:
            httpGet: { path: /healthz, port: admin }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: admin }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: admin }
            periodSeconds: 5
            timeoutSeconds: 5
          # SIGTERM closes the listener at once, so it must wait until no traffic is sent here.
          lifecycle:
            preStop:
              sleep:
                seconds: {{ .Values.preStopSeconds }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Whole volumes: a file mounted by subPath never changes.
          volumeMounts:
            - { name: config, mountPath: /etc/shapegate, readOnly: true }
            - { name: data, mountPath: /var/lib/shapegate }
            - { name: tmp, mountPath: /tmp }
            {{- if .Values.plugins }}
            - { name: plugins, mountPath: /etc/shapegate-plugins, readOnly: true }
            {{- end }}
            {{- if .Values.tls.secretName }}
            - { name: tls, mountPath: /etc/shapegate-tls, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ include "shapegate.name" . }}
        - name: data
          emptyDir:
            sizeLimit: {{ .Values.dataSize }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.plugins }}
        - name: plugins
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 288 # 0440
        {{- end }}
      topologySpreadConstraints:
        {{- range list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "shapegate.selector" $ | nindent 14 }}
        {{- end }}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
