# The least that Prometheus needs. The alerts expect the job's name to be blackjack.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: blackjack
    dns_sd_configs:
      - names: [blackjack.default.svc.cluster.local] # The Service in ../kubernetes.
        type: A
        port: 8000
  - job_name: blackjack-followers
    dns_sd_configs:
      - names: [blackjack-followers.default.svc.cluster.local]
        type: A
        port: 8000
  - job_name: blackjack-gateway
    dns_sd_configs:
      - names: [blackjack-gateway-pods.default.svc.cluster.local]
        type: A
        port: 8000
