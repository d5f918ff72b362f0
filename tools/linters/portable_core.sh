#!/usr/bin/env bash
# Keeps OS headers and OS conditionals out of core/. Run from the root of the checkout.
set -euo pipefail

readonly INCLUDE='^\s*#\s*include\s*'
# Standard C++ headers have neither a dot nor a slash. Of backends/, only the seam is allowed.
readonly PORTABLE='(<\w+>|"(absl|core|gmock|gtest|weft)/|"backends/\w+\.h")'
readonly OS_MACROS='_?WIN(32|64)|_WIN32_WINNT|_UCRT|_POSIX_\w+|_GNU_SOURCE|TARGET_OS_\w+'
readonly OS_NAMES='APPLE|MACH|ANDROID|BIONIC|CYGWIN|Fuchsia|GLIBC|MINGW(32|64)|\w+BSD|linux|unix'
readonly FORBIDDEN="${INCLUDE}+(?!${PORTABLE})|@platforms//os|^\s*#.*__has_include\s*\(.*\.h|\
^(?!\s*//).*\b(${OS_MACROS}|__(${OS_NAMES})(__)?)\b"

# A scan that cannot fail proves nothing, so each run first tries it on known lines.
while IFS= read -r line; do
  grep -qP "${FORBIDDEN}" <<<"${line}" || { echo "the scan misses: ${line}" && exit 1; }
done <<'END'
#include <windows.h>
#  include <sys/mman.h>
#include "pthread.h"
#include "backends/posix/stack_cache.h"
#ifdef _WIN32
#elif defined(__APPLE__)
    defined(__FreeBSD__)
#if __has_include(<unistd.h>)
    "@platforms//os:linux": [],
END

mapfile -t files < <(find core -type f)
if ! grep -qsP "${INCLUDE}${PORTABLE}" "${files[@]}" </dev/null; then
  echo 'found no C++ in core/'
  exit 1
fi
if grep -HnP "${FORBIDDEN}" "${files[@]}"; then
  echo 'core/ is portable: the lines above belong in backends/'
  exit 1
fi
