name: Checks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  checks:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --editable '.[test,lint,docs]'
      - name: Databases, and a reader of PDF
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends mariadb-server poppler-utils postgresql sqlite3
          echo REQUIRE_ENGINES=1 >> "$GITHUB_ENV"
      - name: Lint
        run: ruff check . && ruff format --check . && mypy && lint-imports
      - name: Manual
        run: python -m docs.tools && git diff --exit-code docs
      - name: Tests
        run: pytest -n 2
      - name: Working tables
        if: runner.os == 'Linux'
        run: make test-working
      - name: Installed wheel
        run: python .ci/installs.py wheel
      - name: Oldest libraries
        run: python .ci/installs.py oldest
