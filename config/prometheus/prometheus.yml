# A start for Prometheus. The collector's series are enough for the alerts on findings; scraping the
# agents adds a view that needs no collector.
rule_files:
  - rules.yml

scrape_configs:
  - job_name: ibmedic-collector
    authorization:
      credentials_file: /etc/prometheus/ibmedic-token
    static_configs:
      - targets: ["head01:19470"]

  - job_name: ibmedic-agent
    authorization:
      credentials_file: /etc/prometheus/ibmedic-token
    static_configs:
      - targets: ["node001:19471"]
    # The collector has these for every port already.
    metric_relabel_configs:
      - source_labels: [__name__]
        regex: ibmedic_port_.*
        action: drop
