#!/usr/bin/python3
"""Runs a program as systemd does under SystemCallFilter=@system-service.

Any other system call kills the process. For `--run_under`, with `bazel test` and `bazel run`.
"""

import os
import subprocess
import sys

import seccomp  # type: ignore[import]


def calls_in(group: str) -> set[str]:
    listing = subprocess.check_output(["systemd-analyze", "syscall-filter", group], text=True)
    calls = set()
    for name in map(str.strip, listing.splitlines()[1:]):
        if name.startswith("@"):
            calls |= calls_in(name)
        elif name and not name.startswith("#"):
            calls.add(name)
    return calls


def main(command: list[str]) -> None:
    sandbox = seccomp.SyscallFilter(defaction=seccomp.KILL_PROCESS)
    for name in calls_in("@system-service"):
        # Calls that this CPU does not have are negative.
        if (number := seccomp.resolve_syscall(seccomp.Arch.NATIVE, name)) >= 0:
            sandbox.add_rule(seccomp.ALLOW, number)
    sandbox.load()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(sys.argv[1:])
