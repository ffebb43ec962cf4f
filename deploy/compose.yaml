# A trial on one machine: one broker with no TLS or login, two replicas of the service, its followers,
# and the play gateway with the example wallet.
#
#   docker compose -f deploy/compose.yaml up --build
#
# Kafka is then at localhost:9092, and the replicas' HTTP at localhost:8000 and localhost:8001.
# The query service is at localhost:8080, and its token is in tokens.txt in the container api.
# The gateway is at localhost:8081, and its token is in tokens.txt in the container gateway.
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

x-follower: &follower
  <<: *blackjack
  environment: &following
    BLACKJACK_KAFKA_BOOTSTRAP: kafka:19092
    BLACKJACK_HTTP_PORT: 8000
  depends_on:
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
    command: [topics, create, --partitions, "6", --compression, zstd]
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

  postgres:
    image: postgres:17
    environment: {POSTGRES_USER: blackjack, POSTGRES_PASSWORD: trial} # It publishes no port.
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, blackjack]
      interval: 5s
      retries: 12
    restart: unless-stopped

  notary-key:
    <<: *blackjack
    entrypoint: [sh, -c]
    command:
      - test -e notary.key || blackjack notary keygen notary.key --origin localhost/trial > /srv/log/key.txt
    volumes: ["notary:/var/lib/blackjack", "log:/srv/log"]
    healthcheck: {disable: true}

  notary:
    <<: *follower
    command: [notary, run, --follow, --signing-key, notary.key, --log, /srv/log/tiles]
    volumes: ["notary:/var/lib/blackjack", "log:/srv/log"]
    depends_on:
      notary-key: {condition: service_completed_successfully}
      topics: {condition: service_completed_successfully}

  api:
    <<: *follower
    entrypoint: [sh, -ec]
    command:
      - |
        test -e tokens.txt || python -c 'import secrets; print(secrets.token_hex())' > tokens.txt
        exec blackjack api --token-file tokens.txt --log /srv/log/tiles --log-key /srv/log/key.txt
    environment:
      <<: *following
      BLACKJACK_DATABASE: postgresql://blackjack:trial@postgres/blackjack
    ports: ["127.0.0.1:8080:8000"]
    volumes: ["api:/var/lib/blackjack", "log:/srv/log:ro"]
    depends_on:
      postgres: {condition: service_healthy}
      notary: {condition: service_healthy}

  archive:
    <<: *follower
    command: [archive, write, --follow, --to, archive]
    volumes: ["archive:/var/lib/blackjack"]

  gateway-secrets:
    <<: *blackjack
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        test -e tokens.txt || python -c 'import secrets; print(secrets.token_hex())' > tokens.txt
        test -e secret.txt || python -c 'import base64, os; print("whsec_" + base64.b64encode(os.urandom(32)).decode())' > secret.txt
    volumes: ["gateway:/var/lib/blackjack"]
    healthcheck: {disable: true}

  wallet:
    <<: *blackjack
    entrypoint: [python, -m, blackjack.wallet.seamless]
    command: [books.db, --secret-file, secret.txt, --port, "8090"]
    ports: ["127.0.0.1:8081:8000"] # The gateway's, which shares this container's network.
    volumes: ["gateway:/var/lib/blackjack"]
    depends_on:
      gateway-secrets: {condition: service_completed_successfully}
    healthcheck: {disable: true}
    restart: unless-stopped

  gateway:
    <<: *follower
    command: [gateway]
    environment:
      <<: *following
      BLACKJACK_GAMES: /etc/games.toml
      BLACKJACK_WALLET_URL: http://127.0.0.1:8090
      BLACKJACK_WALLET_SECRET_FILE: secret.txt
      BLACKJACK_TOKEN_FILE: tokens.txt
    network_mode: service:wallet # The example wallet listens only on loopback.
    volumes: ["gateway:/var/lib/blackjack", "./kubernetes/gateway/games.toml:/etc/games.toml:ro"]
    depends_on:
      topics: {condition: service_completed_successfully}
      wallet: {condition: service_started}

volumes:
  kafka:
  keys:
  postgres:
  api:
  notary:
  log:
  archive:
  gateway:
