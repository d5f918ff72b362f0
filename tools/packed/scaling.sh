#!/bin/sh
# Races weft's pool against its peers, from one worker to all of this machine's CPUs and beyond.
cd "$(dirname "$0")" || exit
exec tools/benchmarks/race '--benchmark_filter=^Scaling' "$@"
