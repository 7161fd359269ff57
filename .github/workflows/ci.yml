name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: make setup TORCH=cpu
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: verification-report
          path: build/report/
