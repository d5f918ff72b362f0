# shellcheck shell=bash
# What the checks of projects that depend on weft share. Source this file.

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)"

fail() {
  echo "$*"
  exit 1
}

# Usage: snapshot FOLDER
# Makes a repository there, whose branch `main` has the working tree.
snapshot() {
  mkdir "$1"
  git -C "${root}" ls-files -z --cached --others --exclude-standard |
    tar -C "${root}" --null --files-from=- --ignore-failed-read -c | tar -C "$1" -x
  local git=(git -C "$1" -c user.name=weft -c user.email=weft@localhost)
  "${git[@]}" init --quiet --initial-branch=main
  "${git[@]}" add --all
  "${git[@]}" commit --quiet --no-gpg-sign --no-verify --message=Snapshot
}

# Usage: run_checks NAME...
# Calls check_NAME for each, and shows the output of those that fail.
run_checks() {
  local name log status passed=0 failed=0
  for name in "$@"; do
    declare -F "check_${name}" >/dev/null || fail "there is no check called '${name}'"
  done
  log="$(mktemp)"
  for name in "$@"; do
    SECONDS=0
    # Not `if (...)`, inside which bash would ignore errors.
    set +e
    (set -e && "check_${name}") >"${log}" 2>&1
    status=$?
    set -e
    if ((status == 0)); then
      echo "ok      ${name} (${SECONDS} s)"
      passed=$((passed + 1))
    else
      cat "${log}"
      echo "FAILED  ${name}"
      failed=$((failed + 1))
    fi
  done
  rm "${log}"
  echo "${passed} passed, ${failed} failed"
  ((failed == 0))
}
