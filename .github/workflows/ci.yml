name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        # The runner has a Docker engine, so ct-install and e2e run on kind.
        target: [lint, test, ct-install, e2e]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # A test fetches the module from this checkout with git.
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          cache-dependency-path: "**/go.sum"
      - if: matrix.target != 'test'
        uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
