name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: '17 3 * * 1'
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # The long forms run weekly, and on request.
  ONPOLICY_TEST_LONG: ${{ (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') && '1' || '0' }}

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22, cache: npm }
      - uses: actions/setup-python@v6
        with: { python-version: '3.11' }
      - run: npm ci
      - run: npm run lint
      - run: npm run typecheck
      - run: pip install --requirement .ci/requirements.txt
      - run: ruff check . && ruff format --check . && mypy

  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      - run: npm test

  browser:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22, cache: npm }
      - run: npm ci
      - run: npx playwright install --with-deps chromium
      - run: npm run test:browser

  servers:
    name: ${{ matrix.suite }}
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    strategy:
      fail-fast: false
      matrix:
        suite: [cluster, models]
    # Compose demands these of the whole file, though no service that reads them is started.
    env: { ADMIN_KEY_HASH: unused, MODEL_KEY: unused }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 22, cache: npm }
      - uses: actions/setup-python@v6
        with: { python-version: '3.11' }
      - uses: actions/setup-java@v5
        with: { distribution: temurin, java-version: 17 }
      - uses: mamba-org/setup-micromamba@v2
        with: { init-shell: none }
      - name: Let bubblewrap make user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      # The images are docker-compose.yml's: clickhouse/clickhouse-server, and
      # confluentinc/cp-schema-registry with its Kafka. The tests kill brokers, so they start their own.
      - name: Start ClickHouse and Confluent's schema registry
        if: matrix.suite == 'cluster'
        run: |
          # The file demands these, though only onpolicy's own services read them.
          printf 'ADMIN_KEY_HASH=unused\nMODEL_KEY=unused\n' > "$RUNNER_TEMP/compose.env"
          docker compose --env-file "$RUNNER_TEMP/compose.env" up --wait clickhouse registry
          echo 'ONPOLICY_TEST_CLICKHOUSE_URL=http://onpolicy:onpolicy@127.0.0.1:8123' >> "$GITHUB_ENV"
          echo 'ONPOLICY_TEST_REGISTRY_URL=http://127.0.0.1:8081' >> "$GITHUB_ENV"
      - name: Run the migrations and the views on the server
        if: matrix.suite == 'cluster'
        run: npm test -- libs/warehouse/migrations libs/prefixes/restoring libs/hints/stored test/settling

      - run: npm run test:${{ matrix.suite }}
      - if: failure() && matrix.suite == 'cluster'
        run: docker compose --env-file "$RUNNER_TEMP/compose.env" logs --tail 200

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - run: docker build --file infra/Dockerfile --tag onpolicy .
      - run: docker run --rm --network none onpolicy demo --cycles 1 --episodes 128
