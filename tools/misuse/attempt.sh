#!/usr/bin/env bash
# Usage: attempt.sh SOURCE OBJECT COMPILER_COMMAND...
# Compiles SOURCE with and without WEFT_CONTROL, and prints the outcome as C++ (see attempt.h).
set -euo pipefail

# Or MSYS would take the flags of cl.exe for paths, and rewrite them.
export MSYS2_ARG_CONV_EXCL='*'

source_file="$1"
object="$2"
shift 2

print_compilation() {
  local output succeeded=true
  output="$("$@" 2>&1)" || succeeded=false
  rm -f "${object}"
  # Only the messages: a quoted line of source could hold the expected text by accident.
  output="$(grep -aE '(^|: )(fatal )?error[: ]' <<<"${output}" | tr -cd '\n -~' || true)"
  echo "    {${succeeded}, R\"text(${output:0:8000})text\"},"
}

echo '#include "tools/misuse/attempt.h"'
echo '[[maybe_unused]] static const bool kAdded = weft::misuse::AddTest({'
echo "    \"$(basename "${source_file}" .cc)\","
echo "    R\"text($(sed -n '1s|^// error: ||p' "${source_file}" | tr -d '\r'))text\","
print_compilation "$@"
print_compilation "$@" -DWEFT_CONTROL
echo '});'
