#!/usr/bin/env bash
# Runs a Linux arm64 program under qemu-user, as `--run_under` for `bazel test` and `bazel run`.
#
# The kernel cannot exec an arm64 file, yet death tests exec argv[0] and other tests exec a
# helper beside it. So argv[0] points into a stand-in for the program's folder, where each
# executable is a script that starts the emulator again.
set -euo pipefail

program="$(realpath --no-symlinks "$1")"
shift
libc="$(realpath "$(aarch64-linux-gnu-gcc -print-file-name=libc.so.6)")"
stand_in="$(mktemp -d)"
trap 'rm -rf "${stand_in}"' EXIT

for file in "${program%/*}"/*; do
  if [[ -f "${file}" && -x "${file}" && "${file}" != *.so ]]; then
    # shellcheck disable=SC2016  # The script expands these when it runs.
    printf '#!/bin/bash\nexec qemu-aarch64 -L %q -0 "$0" %q "$@"\n' "${libc%/lib/*}" "${file}" \
      >"${stand_in}/${file##*/}"
    chmod +x "${stand_in}/${file##*/}"
  else
    ln -s "${file}" "${stand_in}/"
  fi
done

"${stand_in}/${program##*/}" "$@"
