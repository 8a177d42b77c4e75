name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    # The steps install Debian's packages, as root.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    env:
      JSON_SCHEMA_TEST_SUITE: ../json-schema-test-suite/tests/draft2020-12
      # The recorded exchanges and answers have no public home to fetch them from.
      CI_SKIP: recordings opinions
    steps:
      - uses: actions/checkout@v5
        with:
          path: shapegate
          # `cargo install --git` cannot fetch from a shallow clone.
          fetch-depth: 0
          persist-credentials: false

      - name: Check out the JSON Schema test suite
        uses: actions/checkout@v5
        with:
          repository: json-schema-org/JSON-Schema-Test-Suite
          path: json-schema-test-suite
          persist-credentials: false
          # Shapegate fetches no references, knows no custom vocabularies, and asserts formats.
          sparse-checkout-cone-mode: false
          sparse-checkout: |
            /tests/draft2020-12/*.json
            !refRemote.json
            !vocabulary.json
            !format.json

      - name: Set up Rust and Python
        run: |
          rustup component add clippy rustfmt
          rustup target add wasm32-wasip2
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends python3-venv zstd

      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none

      - uses: Swatinem/rust-cache@v2
        with:
          workspaces: shapegate

      - run: .ci/run
        working-directory: shapegate
