name: test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04 # later images forbid the user namespaces that the tests and Codex's sandbox use
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.9
            3.12
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: .ci/run

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: macos-latest
            markers: not hosts and not linux
          - os: windows-latest
            markers: not hosts and not linux and not posix
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    env:
      PYTHONUTF8: 1 # for the tests' own files; the programs that they start do not get it
    steps:
      - run: git config --global core.autocrlf false # the tests' samples are compared byte by byte
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m pip install --editable ".[dev]"
      # These need only Python and git. The rest have agents that are written for GNU's tools.
      - run: >-
          python -m pytest -q -m "${{ matrix.markers }}"
          tests/core tests/plans tests/portable tests/reports tests/system
          tests/cli/test_foreign_flags.py tests/cli/test_help_groups.py
          tests/runner/test_faults.py tests/runner/test_resets.py tests/views/test_tail.py
          tests/workspace/test_commits.py tests/workspace/test_globs.py tests/workspace/test_progress.py
          tests/workspace/test_snapshots.py tests/workspace/test_undoing.py tests/workspace/guard
