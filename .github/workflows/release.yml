name: Release

# A tag such as v1.2.3 makes a draft release. A run by hand only builds the files.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The container's glibc is older than the runner's, so the binary runs on more systems.
        include:
          - { runner: ubuntu-24.04, container: "rust:1.95-bookworm" }
          - { runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          - { runner: macos-15, container: "" }
          - { runner: macos-15-intel, container: "" }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - name: Set up Linux
        if: runner.os == 'Linux'
        run: |
          git config --global --add safe.directory "$PWD"
          apt-get update -qq
          apt-get install -y -qq --no-install-recommends dpkg-dev jq python3-venv

      - name: Set up macOS
        if: runner.os == 'macOS'
        run: |
          rustup default 1.95
          brew install coreutils gnu-tar jq
          printf '%s/libexec/gnubin\n' "$(brew --prefix coreutils)" "$(brew --prefix gnu-tar)" >>"$GITHUB_PATH"

      - run: deploy/packaging/build
      - run: deploy/packaging/wheel

      - name: Run the demo from the wheel and from the archive
        run: |
          cd "$(mktemp -d)"
          python3 -m venv wheel
          wheel/bin/pip install --no-index "$GITHUB_WORKSPACE"/target/dist/*.whl
          mkdir archive
          tar -xf "$GITHUB_WORKSPACE"/target/dist/*.tar.gz --strip-components 1 -C archive
          for prefix in wheel archive; do "$prefix/bin/shapegate" demo --once; done

      - name: Check that the tag is the binary's version
        if: github.ref_type == 'tag'
        run: test "$(target/release/shapegate --version)" = "shapegate ${GITHUB_REF_NAME#v}"

      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.runner }}
          path: target/dist/shapegate*
          if-no-files-found: error

  draft:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true

      - name: Make a draft release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum shapegate* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes "See CHANGELOG.md." shapegate* SHA256SUMS
