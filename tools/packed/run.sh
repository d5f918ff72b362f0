#!/bin/sh
# Runs weft's conformance suite and leak probe from a folder that tools/pack made.
cd "$(dirname "$0")" || exit
export WEFT_EXPECTED_BACKEND=posix

passed=0
failed=0
run() {
  if "$1" </dev/null; then
    passed=$((passed + 1))
  else
    failed=$((failed + 1))
    echo "FAILED: $1"
  fi
}

export GTEST_BRIEF=1
while read -r program; do
  run "${program}"
done <tests.txt
run tools/leak_probe/leak_probe

echo "programs: ${passed} passed, ${failed} failed"
[ "${failed}" -eq 0 ]
