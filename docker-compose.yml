# Each service in its own container, on Kafka, a schema registry and ClickHouse.
#
#   docker compose up --build --wait
#   docker compose --env-file .env --env-file infra/compose.gpu.env up --build --wait    # served by vLLM
#
# It needs ADMIN_KEY_HASH and MODEL_KEY, as in a .env file: see docs/operations.md. MODEL names a model
# folder within MODELS. Nothing here has TLS, and Kafka and the registry have no password, so ports
# are published on loopback alone.
name: onpolicy

x-container: &container
  restart: unless-stopped
  logging:
    driver: local # It rotates its files, which the default driver does not.

x-model: &model
  type: bind
  source: ${MODELS:-./models}/${MODEL:-tiny-code}
  target: /app/models/${MODEL:-tiny-code}
  read_only: true
  bind: { create_host_path: false }

x-stores: &stores
  kafka: { condition: service_healthy }
  registry: { condition: service_healthy }
  clickhouse: { condition: service_healthy }

x-onpolicy: &onpolicy
  <<: *container
  build: { context: ., dockerfile: infra/Dockerfile }
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  depends_on: *stores
  volumes: [*model]
  environment:
    ONPOLICY_HOST: 0.0.0.0
    ONPOLICY_PORT: 4400
    ONPOLICY_ACCESS__KEYS__ADMIN__HASH: ${ADMIN_KEY_HASH:?set it to the hash that `onpolicy keys create` prints}
    ONPOLICY_ACCESS__KEYS__ADMIN__ROLES: admin
    ONPOLICY_LOG__PARTITIONS: 6
    ONPOLICY_LOG__KAFKA__BROKERS: kafka:19092
    ONPOLICY_REGISTRY__URL: http://registry:8081
    ONPOLICY_WAREHOUSE__URL: http://clickhouse:8123
    ONPOLICY_WAREHOUSE__USERNAME: onpolicy
    ONPOLICY_WAREHOUSE__PASSWORD: ${CLICKHOUSE_PASSWORD:-onpolicy}
    ONPOLICY_WAREHOUSE__DATABASE: onpolicy
    ONPOLICY_ARTIFACTS__FOLDER: /var/lib/onpolicy/artifacts
    ONPOLICY_MODEL__SOURCE: models/${MODEL:-tiny-code}
    ONPOLICY_MODEL__URL: ${MODEL_URL:-http://sampler:4400}
    # The sampler demands it, and the others send it.
    ONPOLICY_MODEL__API_KEY: &model-key ${MODEL_KEY:?set it to any long random text}
    ONPOLICY_MODEL__LOGPROBS_MODE: processed
    ONPOLICY_POLICIES__TAB__MODE: release
    # Sized for the demo's few thousand requests. Real users deserve the default canary.
    ONPOLICY_POLICIES__TAB__BATCH__MIN_EPISODES: 1024
    ONPOLICY_POLICIES__TAB__CANARY__RAMP: 0.5
    ONPOLICY_POLICIES__TAB__CANARY__HOLDBACK: 0.2
    ONPOLICY_POLICIES__TAB__CANARY__MARGINS__REWARD: 0.1
    ONPOLICY_POLICIES__TAB__CANARY__MARGINS__LATENCY: 0.25
  healthcheck:
    test:
      - CMD
      - node
      - --eval
      - "fetch('http://127.0.0.1:4400/ready').then(({ ok }) => process.exit(ok ? 0 : 1))"
    interval: 10s
    timeout: 10s
    start_period: 2m

services:
  gateway:
    <<: *onpolicy
    command: [start, --only, gateway]
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts']
    ports: ['127.0.0.1:4400:4400']

  scorer:
    <<: *onpolicy
    command: [start, --only, scorer]
    volumes: [*model, 'downloads:/var/lib/onpolicy/downloads']

  rewarder:
    <<: *onpolicy
    command: [start, --only, rewarder]

  warehouse:
    <<: *onpolicy
    command: [start, --only, warehouse]

  # It hands the model server an adapter by its path, so both must mount the artifacts at one path.
  controller:
    <<: *onpolicy
    command: [start, --only, controller]
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts']
    depends_on:
      <<: *stores
      sampler: { condition: service_healthy }
      vllm: { condition: service_healthy, required: false }

  trainer:
    <<: *onpolicy
    command: [start, --only, trainer]
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts']

  # Its probe hands the model server adapters too.
  evaluator:
    <<: *onpolicy
    command: [start, --only, evaluator]
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts']

  sampler:
    <<: *onpolicy
    command: [start, --only, sampler]
    scale: ${SAMPLERS:-1}
    depends_on: []
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts:ro']

  vllm:
    <<: *container
    profiles: [gpu]
    image: vllm/vllm-openai:v0.35.0
    entrypoint: [vllm, serve]
    command:
      - /app/models/${MODEL:-tiny-code}
      # The gateway asks for the base model by its folder's name.
      - --served-model-name=${MODEL:-tiny-code}
      - --enable-lora
      - --max-loras=4 # A live checkpoint, its parent and a candidate share the GPU.
      - --max-lora-rank=64 # At least each policy's training.lora_rank.
      # The trainer needs the distribution that was drawn from, after temperature.
      - --logprobs-mode=processed_logprobs
      # Or the model's own sampling defaults would apply, and go unrecorded.
      - --generation-config=vllm
    environment:
      VLLM_API_KEY: *model-key
      VLLM_ALLOW_RUNTIME_LORA_UPDATING: 1
      VLLM_NO_USAGE_STATS: 1
    volumes: [*model, 'artifacts:/var/lib/onpolicy/artifacts:ro']
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
    healthcheck:
      test:
        - CMD
        - python3
        - -c
        - import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health')
      interval: 10s
      timeout: 10s
      start_period: 15m

  kafka:
    <<: *container
    image: apache/kafka:4.4.0
    stop_grace_period: 1m
    ports: ['127.0.0.1:9092:9092']
    volumes: ['kafka:/var/lib/kafka/data']
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LISTENERS: INTERNAL://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: 'false'
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      # With no replica, only an fsync makes an acknowledged write outlast a power cut.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, 'kafka:19092', --list]
      interval: 15s
      timeout: 30s
      start_period: 2m

  # It keeps its schemas in Kafka.
  registry:
    <<: *container
    image: confluentinc/cp-schema-registry:8.3.3
    ports: ['127.0.0.1:8081:8081']
    depends_on:
      kafka: { condition: service_healthy }
    environment:
      SCHEMA_REGISTRY_HOST_NAME: registry
      SCHEMA_REGISTRY_LISTENERS: http://0.0.0.0:8081
      SCHEMA_REGISTRY_KAFKASTORE_BOOTSTRAP_SERVERS: PLAINTEXT://kafka:19092
      SCHEMA_REGISTRY_KAFKASTORE_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      # With bash alone, so that it needs no HTTP client in the image.
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/8081 && printf 'GET /subjects HTTP/1.0\r\n\r\n' >&3
          && read -r _ status _ <&3 && [ "$$status" = 200 ]
      interval: 10s
      timeout: 10s
      start_period: 2m

  clickhouse:
    <<: *container
    image: clickhouse/clickhouse-server:26.7
    stop_grace_period: 1m
    ports: ['127.0.0.1:8123:8123']
    volumes: ['clickhouse:/var/lib/clickhouse']
    ulimits: { nofile: 262144 }
    environment:
      CLICKHOUSE_USER: onpolicy
      CLICKHOUSE_PASSWORD: ${CLICKHOUSE_PASSWORD:-onpolicy}
      CLICKHOUSE_DB: onpolicy
    healthcheck:
      # By name: on the first start, a temporary server answers on loopback.
      test: [CMD, wget, --quiet, --spider, 'http://clickhouse:8123/ping']
      interval: 10s
      timeout: 10s
      start_period: 2m

volumes:
  artifacts:
  downloads:
  kafka:
  clickhouse:
