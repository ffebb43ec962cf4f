# A trial on one machine: one broker, with no TLS or login, and two replicas of the service.
#
#   docker compose -f deploy/compose.yaml up --build
#
# Kafka is then at localhost:9092, and the replicas' HTTP at localhost:8000 and localhost:8001.
name: blackjack

x-blackjack: &blackjack
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    BLACKJACK_KAFKA_BOOTSTRAP: kafka:19092
    BLACKJACK_KEY_FILE: /var/lib/blackjack/keys.json
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *blackjack
  command: [serve]
  volumes: ["keys:/var/lib/blackjack:ro"]
  depends_on:
    keys: {condition: service_completed_successfully}
    topics: {condition: service_completed_successfully}
  restart: unless-stopped
  stop_grace_period: 30s

services:
  kafka:
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://localhost:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_HEAP_OPTS: -Xmx512m
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 10s
      timeout: 20s
      retries: 12
    restart: unless-stopped

  topics:
    <<: *blackjack
    command: [topics, create, --partitions, "6"]
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck: {disable: true}

  keys:
    <<: *blackjack
    entrypoint: [sh, -c]
    command: ["test -e keys.json || blackjack keys new keys.json"]
    volumes: ["keys:/var/lib/blackjack"]
    healthcheck: {disable: true}

  service-1:
    <<: *replica
    ports: ["127.0.0.1:8000:8000"]

  service-2:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

volumes:
  kafka:
  keys:
