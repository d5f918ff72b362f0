#!/usr/bin/env bash
# Keeps out of the library what takes a process-wide lock inside Abseil, which the child of a fork
# could find locked. Run from the root of the checkout.
set -euo pipefail

readonly FORBIDDEN='absl/synchronization|absl/base/call_once|absl::ErrnoToStatus\('

# A scan that cannot fail proves nothing, so each run first tries it on a known line.
grep -qE "${FORBIDDEN}" <<<'#include "absl/synchronization/mutex.h"'

if grep -rnE --exclude='*_test.cc' "${FORBIDDEN}" core backends; then
  echo 'these are not safe across a fork: see backends/shared/fork_safe.h'
  exit 1
fi
