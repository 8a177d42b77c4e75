# Shapegate, Prometheus and Grafana on one machine. Every port is published on loopback only.
name: shapegate

x-hardened: &hardened
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  shapegate:
    <<: *hardened
    build:
      context: ..
      dockerfile: deploy/docker/Dockerfile
    environment:
      SHAPEGATE_UPSTREAM: ${SHAPEGATE_UPSTREAM:?give the API behind the proxy, such as https://api.openai.com}
      SHAPEGATE_ADMIN_TOKEN: ${SHAPEGATE_ADMIN_TOKEN:?choose a token for the console}
    ports: ["127.0.0.1:8700:8700", "127.0.0.1:8701:8701"]
    volumes:
      # The folder, because a mounted file would not follow an editor that replaces it.
      - ./config:/etc/shapegate:ro
      - shapegate:/var/lib/shapegate
    read_only: true
    tmpfs: [/tmp]
    # limits.drain, and time to flush the journal.
    stop_grace_period: 130s

  prometheus:
    <<: *hardened
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    <<: *hardened
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_ADMIN_PASSWORD:?choose a password for Grafana's user admin}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/shapegate.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/shapegate.json:ro
      - grafana:/var/lib/grafana

volumes:
  shapegate:
  prometheus:
  grafana:
