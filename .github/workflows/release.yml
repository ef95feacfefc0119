# Builds the wheels of a tag, tries each, and keeps them as the run's artifacts. It publishes nothing.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: linux-x86_64, runner: ubuntu-24.04, flags: --zig --compatibility manylinux2014}
          - {name: linux-aarch64, runner: ubuntu-24.04-arm, flags: --zig --compatibility manylinux2014}
          - {name: macos-arm64, runner: macos-15, flags: ""}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the tools
        run: |
          rustup toolchain install stable --profile minimal
          rustup default stable
          pip install -r tests/python/requirements/wheel.txt
      - name: Build the wheel
        working-directory: python
        run: maturin build --release ${{ matrix.flags }} --out ../dist
      - name: Try it in a new environment
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          export PATH="$RUNNER_TEMP/venv/bin:$PATH"
          pip install dist/*.whl pytest
          cd "$RUNNER_TEMP"
          asof init app --example app
          cd app
          pytest
      - uses: actions/upload-artifact@v5
        with:
          name: wheel-${{ matrix.name }}
          path: dist/*.whl
          if-no-files-found: error
