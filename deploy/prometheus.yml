# Scrapes one worker at its default address. See docs/metrics.md.
global:
  scrape_interval: 15s

scrape_configs:
  - job_name: biaswatch
    static_configs:
      - targets: ["127.0.0.1:9464"]
