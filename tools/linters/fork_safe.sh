#!/usr/bin/env bash
# Keeps out of the library what takes a process-wide lock inside Abseil, which the child of a fork
# could find locked. Run from the root of the checkout.
set -euo pipefail

readonly FORBIDDEN='^[^/]*absl::(Mutex|CondVar|Notification|BlockingCounter|call_once|ErrnoToStatus\()'

# A scan that cannot fail proves nothing, so each run first tries it on a known line.
grep -qE "${FORBIDDEN}" <<<'  absl::Mutex mutex_;'

# weft::Await waits on a mutex of the caller's own.
if grep -rnE --exclude='*_test.cc' --exclude=stop.h --exclude=await.cc \
  --exclude=absl_mutex.h "${FORBIDDEN}" core backends; then
  echo 'these are not safe across a fork: see backends/shared/fork_safe.h'
  exit 1
fi
