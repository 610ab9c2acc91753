# Explores the catalog in eight shards. Seeds are stable for one build only, so
# sim is built once and handed to every shard.
name: explore

on:
  workflow_dispatch:
    inputs:
      seeds:
        description: Seeds to run in every scenario
        default: 1..400

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: go build -o sim ./cmd/sim
      - uses: actions/upload-artifact@v4
        with:
          name: sim
          path: sim

  explore:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4, 5, 6, 7, 8]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: sim
      - name: Explore
        env:
          SEEDS: ${{ inputs.seeds }}
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        run: |
          chmod +x sim
          ./sim explore --all --seeds "$SEEDS" --shard "$SHARD" --time 60m --out out --junit out/junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: out
