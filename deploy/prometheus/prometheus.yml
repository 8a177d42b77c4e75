global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: shapegate
    static_configs:
      - targets: ["shapegate:8701"]
