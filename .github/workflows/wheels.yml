name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:
  # Dependencies change while we do not.
  schedule:
    - cron: "17 5 * * 1"

permissions:
  contents: read

env:
  ORT_DISABLE_TELEMETRY: "1"

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --locked --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-${{ matrix.target }}
          path: dist
      - name: Diarize with the wheel
        shell: bash
        run: |
          python -m pip install dist/*.whl
          diarize-rs run examples/conversation.opus --backend cpu

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v6
        with:
          name: sdist
          path: dist
      - name: Build from the sdist
        run: |
          python -m pip install dist/*.tar.gz
          python -c "import diarize_rs._core"

  install:
    needs: wheel
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/download-artifact@v7
        with:
          name: wheel-x86_64-unknown-linux-gnu
          path: dist
      - name: Test the wheel with the oldest and the newest dependencies
        run: |
          python -m pip install uv
          scripts/test-install dist/*.whl

  coreml:
    needs: wheel
    runs-on: macos-15
    timeout-minutes: 60
    env:
      DIARIZE_RS_NO_SKIPS: "1"
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version-file: .python-version
      - uses: actions/download-artifact@v7
        with:
          name: wheel-aarch64-apple-darwin
          path: dist
      - name: Install the wheel and download the models
        run: |
          python -m pip install dist/*.whl pytest
          diarize-rs models download --set community1-coreml
      - name: Test on CoreML
        run: python -m pytest tests/macos
      - name: Check every backend
        if: ${{ !cancelled() }}
        run: diarize-rs models check
      - name: Benchmark
        if: ${{ !cancelled() }}
        run: |
          printf '%s\t%s\n' "$PWD/examples/conversation.opus" "$PWD/examples/conversation.rttm" > manifest.tsv
          diarize-rs bench manifest.tsv --backend cpu
          diarize-rs bench manifest.tsv --backend coreml
