#!/usr/bin/env python3
"""Breaks the library on purpose, one way at a time, and checks that a test notices each.

It works on a copy of the checkout. Usage: tools/mutate.py [WORD...], to run only the faults whose
descriptions contain one of the words.
"""

import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from typing import NamedTuple

ROOT = pathlib.Path(__file__).resolve().parents[1]
TESTS_FAILED = 3  # Bazel's exit code. A build that fails proves nothing.


class Fault(NamedTuple):
    description: str
    area: str
    file: str
    old: str
    new: str


LIFE = "core/thread/thread_life.cc"
STATE = "core/thread/thread_state.cc"
SETTINGS = "core/thread/settings.cc"
WORKER = "core/executor/worker.cc"
CACHE = "backends/posix/stack_cache.cc"

FAULTS = [
    Fault("on_exit runs before the captures are destroyed", "lifetime", LIFE,
          "step_ = Step::kAfterBody;",
          "step_ = Step::kAfterBody; if (on_exit_) std::exchange(on_exit_, {})();"),
    Fault("the body does not wait for its options", "options", LIFE,
          "if (waits_at_gate_) {", "if (names_itself_) {"),
    Fault("a failed on_start does not stop the body", "options", LIFE,
          "if (!may_go_on) return;", "if (!may_go_on && catches_) return;"),
    Fault("every exception is caught", "binding", LIFE, "if (catches_) {", "if (id_ != 0) {"),
    Fault("a refused thread is never released", "faults", LIFE,
          "WaitFor(patience); ReleaseOsThread();", "WaitFor(patience);"),
    Fault("the destructor requests no stop", "lifetime", STATE,
          "void ThreadState::Dispose() { RequestStop();", "void ThreadState::Dispose() {"),
    Fault("a thread may join itself", "lifetime", STATE, "if (IsCaller()) {", "if (is_adopted_) {"),
    Fault("a forwarded exception can be lost", "binding", STATE,
          "if (exception_) TerminateWith(TakeException());", ""),
    Fault("fork leaves threads unmarked", "posix", STATE, "is_inherited_ = true;", ""),
    Fault("a name is cut inside a character", "options", "core/base/utf8.cc",
          "while (max_bytes > 0 && IsContinuation(text[max_bytes])) --max_bytes;", ""),
    Fault("a worker's priority may be lowered for good", "pool_reset", SETTINGS,
          "if (must_be_undoable &&", "if (!must_be_undoable &&"),
    Fault("a forced unwind is swallowed", "posix", "core/binding/exceptions.cc",
          "backend::ResumeForcedUnwind(); throw;", "return nullptr;"),
    Fault("stacks have no guard", "stack_cache", "backends/posix/stack.cc",
          "bytes, PROT_NONE", "bytes, PROT_READ | PROT_WRITE"),
    Fault("live stacks are freed with their neighbours", "stack_cache", "backends/posix/stack.cc",
          "- kGuardBytes == end", "- kGuardBytes <= end + (9 << 20)"),
    Fault("trimming keeps the reserved space", "stack_cache", CACHE,
          "Shrink(lock, max_mapped);", "if (count_ > 0) Shrink(lock, max_mapped);"),
    Fault("a start that runs out of mappings leaks", "stack_cache", CACHE,
          "ShrinkTo(0); Unreserve(space);", "Unreserve(space);"),
    Fault("reserved space outlasts a new limit", "stack_cache", CACHE,
          "if (is_scarce_) ShrinkTo(kMaxScarceBytes);", ""),
    Fault("cached stacks keep all their pages", "stack_cache", CACHE,
          "Cool(lock, budget);", "Cool(lock, 100 * budget);"),
    Fault("the cache ignores RLIMIT_AS", "stack_cache", CACHE, "IsLimited(RLIMIT_AS) ||", ""),
    Fault("static TLS comes out of the stack size", "large_tls", "backends/posix/thread.cc",
          "size += process.stack_overhead +", "size += 16384 +"),
    Fault("the creator's signals stay blocked", "posix", "backends/posix/thread.cc",
          "pthread_sigmask(SIG_SETMASK, &previous, nullptr);", ""),
    Fault("a library is not pinned", "unloading", "backends/posix/current.cc", "PinModule();", ""),
    Fault("ThreadLocal changes errno", "thread_local", "core/local/local_key.cc",
          "errno = c;", "static_cast<void>(c);"),
    Fault("exit hooks run oldest first", "hooks", "core/hooks/thread_hook.cc",
          "[--started_]", "[hooks_->size() - started_--]"),
    Fault("MainScope does not wait for thread_local destructors", "main_scope",
          "core/foreground/main_scope.cc", "has_finished && thread->Watch()", "has_finished && !thread"),
    Fault("a member's failure does not stop its group", "group", "core/group/thread_group.cc",
          "RequestStop(); return true;", "return true;"),
    Fault("an out-of-order unbind is forgotten", "context", "core/context/thread_context.cc",
          "later->hidden.swap(hidden);", ""),
    Fault("workers are not reset", "pool_reset", WORKER, "settings.Undo(keeps_foreground);",
          "if (keeps_foreground) settings.Undo(true);"),
    Fault("a finished task's context lingers", "pool_reset", WORKER,
          "|| task->context.values != inherited_", ""),
    Fault("workers inherit their creator's context", "pool_reset", "core/executor/thread_pool.cc",
          "options.flow_context = false;", ""),
    Fault("a woken worker calls for no help", "pool", "core/executor/scheduler.cc",
          "if (HasWork()) idle_.WakeIfNeeded();", ""),
    Fault("a loop's work is destroyed outside its context", "run_loop", "core/executor/run_loop.cc",
          "[&] { work = nullptr;", "[&] {"),
    Fault("a loop drops its work as it ends", "run_loop", "core/executor/run_loop.cc",
          "core_->Run(/*waits=*/false);", ""),
    Fault("a Send outwaits the loop's thread", "run_loop", "core/executor/run_loop.cc",
          "if (NoticeEndedThread()) return;", ""),
    Fault("a Send that gave up stays queued", "run_loop", "core/executor/run_loop.cc",
          "if (item.is_sent) item.work = nullptr;", "if (item.is_sent) continue;"),
    Fault("a Send runs on a thread that has ended", "run_loop", "core/executor/run_loop.cc",
          "NoticeEndedThread(); //", "//"),
    Fault("a dropped Send enters its context", "run_loop", "core/executor/run_loop.cc",
          "const internal::Snapshot dropped = std::move(item.context);",
          "thread.Push(std::move(item.context)); thread.Pop();"),
    Fault("a loop is destroyed under a late run", "run_loop", "core/executor/run_loop.cc",
          "for (NoticeEndedThread(); runs_ > 0;", "for (; !NoticeEndedThread() && runs_ > 0;"),
]


def test(checkout: pathlib.Path, areas: list[str]) -> int:
    targets = [f"//platform_tests:{area}_test" for area in areas]
    return subprocess.run(["tools/bazelw", "test", "--config=posix", "--test_timeout=30", *targets],
                          cwd=checkout, capture_output=True, check=False).returncode


def is_noticed(checkout: pathlib.Path, fault: Fault) -> bool:
    path = checkout / fault.file
    original = path.read_text("utf-8")
    pattern = r"\s+".join(map(re.escape, fault.old.split()))
    broken, count = re.subn(pattern, fault.new, original)
    path.write_text(broken, "utf-8")
    code = test(checkout, [fault.area]) if count == 1 else None
    path.write_text(original, "utf-8")
    verdict = {TESTS_FAILED: "noticed", 0: "MISSED", None: "STALE"}.get(code, "UNBUILT")
    print(f"{verdict:8} {fault.description}", flush=True)
    return code == TESTS_FAILED


def main(words: list[str]) -> int:
    faults = [fault for fault in FAULTS if any(word in fault.description for word in words or [""])]
    if not faults:
        sys.exit("No fault is described that way.")
    with tempfile.TemporaryDirectory() as scratch:
        checkout = pathlib.Path(scratch) / "weft"
        shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".git", "bazel-*"))
        try:
            if test(checkout, sorted({fault.area for fault in faults})) != 0:
                sys.exit("The tests fail with no fault in place.")
            noticed = sum(is_noticed(checkout, fault) for fault in faults)
        finally:
            subprocess.run(["tools/bazelw", "clean", "--expunge"], cwd=checkout,
                           capture_output=True, check=False)
    print(f"{noticed} passed, {len(faults) - noticed} failed")
    return 0 if noticed == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
