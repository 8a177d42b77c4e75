apiVersion: 1
providers:
  - name: shapegate
    type: file
    options:
      path: /etc/grafana/dashboards
