#!/usr/bin/env bash
# Runs a Windows program under Wine, as `--run_under` for `bazel test` and `bazel run`. Called as
# ms_wine, it gives the program the ucrtbase.dll at $WEFT_UCRTBASE in place of Wine's.
set -euo pipefail

# tools/bazelw supplies a prefix that is ready. Without one, each test has to make its own.
if [[ -z "${WINEPREFIX-}" && -n "${TEST_TMPDIR-}" ]]; then
  export WINEPREFIX="${TEST_TMPDIR}/wine"
fi
export WINEDEBUG="${WINEDEBUG:--all}"
# A crash must end the program, not wait in a debugger; nothing here needs .NET or a browser.
export WINEDLLOVERRIDES='winedbg.exe,mscoree,mshtml=d'

# GoogleTest takes a path without a drive to be relative. Wine's Z: is the Unix root.
for name in XML_OUTPUT_FILE TEST_TMPDIR; do
  if [[ "${!name-}" == /* ]]; then
    export "${name}=Z:${!name}"
  fi
done

[[ "${0##*/}" == ms_wine* ]] || exec wine "$@"

# Wine takes it only from beside the program, and the other configurations share that folder.
folder="$(mktemp -d)"
trap 'rm -rf "${folder}"' EXIT
ln -s "$(cd "$(dirname "$1")" && pwd)"/* "${WEFT_UCRTBASE:?}" "${folder}"
WINEDLLOVERRIDES+=';ucrtbase=n,b' wine "${folder}/${1##*/}" "${@:2}"
