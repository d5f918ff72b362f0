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


LIFE = "core/thread/lifecycle.cc"
OWNER = "core/thread/owner.cc"
STATE = "core/thread/thread_state.cc"
WORKER = "core/executor/worker.cc"
SCHEDULER = "core/executor/scheduler.cc"
LOOP = "core/executor/loop_core.cc"
LOCALS = "core/local/local_key.cc"
CACHE = "backends/posix/stack_cache.cc"
MEMORY = "backends/posix/stack_memory.cc"
PAGES = "backends/posix/stack_pages.cc"

FAULTS = [
    Fault("on_exit runs before the captures are destroyed", "lifetime", LIFE,
          "step_ = Step::kAfterBody;",
          "step_ = Step::kAfterBody; if (on_exit_) std::exchange(on_exit_, {})();"),
    Fault("the body does not wait for its options", "options", LIFE,
          "if (awaits_options_) {", "if (names_itself_) {"),
    Fault("a failed on_start does not stop the body", "options", LIFE,
          "if (!may_go_on) return;", "if (!may_go_on && catches_) return;"),
    Fault("every exception is caught", "binding", LIFE, "if (catches_) {", "if (thread_.identity().id() != 0) {"),
    Fault("a refused thread is never released", "faults", LIFE,
          "WaitFor(patience); thread_.os_thread().Release();", "WaitFor(patience);"),
    Fault("the destructor requests no stop", "lifetime", OWNER,
          "RequestStop(); WaitFor(", "WaitFor("),
    Fault("a thread may join itself", "lifetime", OWNER,
          ": thread().os_thread().IsCaller() ?", ": !has_thread() ?"),
    Fault("a forwarded exception can be lost", "binding", "core/binding/result.cc",
          "if (exception) TerminateWith(std::move(exception));", ""),
    Fault("fork leaves threads unmarked", "posix", STATE, "is_inherited_ = true;", ""),
    Fault("a name is cut inside a character", "options", "core/base/utf8.cc",
          "while (max_bytes > 0 && IsContinuation(text[max_bytes])) --max_bytes;", ""),
    Fault("a worker's priority may be lowered for good", "pool_reset", "core/executor/undo_log.cc",
          "if (changes.priority && !(", "if (changes.priority && changes.name && !("),
    Fault("a forced unwind is swallowed", "posix", "core/binding/exceptions.cc",
          "backend::ResumeForcedUnwind(); throw;", "return nullptr;"),
    Fault("stacks have no guard", "stack_cache", MEMORY,
          "nullptr, bytes, PROT_NONE", "nullptr, bytes, PROT_READ | PROT_WRITE"),
    Fault("live stacks are freed with their neighbours", "stack_cache", MEMORY,
          "- kGuardBytes == end", "- kGuardBytes <= end + (9 << 20)"),
    Fault("trimming keeps the reserved space", "stack_cache", CACHE,
          "if (idle.mapped() > max_mapped) spare = idle.ExchangeSpare({});", ""),
    Fault("a start that runs out of mappings leaks", "stack_cache", CACHE,
          "ShrinkTo(0); UnmapAndDelete({&stack, 1});", ""),
    Fault("reserved space outlasts a new limit", "stack_cache", CACHE,
          "if (cache.is_scarce) Shrink(lock, kSmallCacheBytes, now);", ""),
    Fault("cached stacks keep all their pages", "stack_cache", CACHE,
          "FitBudget(lock);", "if (in_use == SIZE_MAX) FitBudget(lock);"),
    Fault("cached stacks stay writable", "stack_cache", CACHE,
          "MayLockMoreThan(IdleStacks::kMaxResidentBytes)", "false"),
    Fault("fork copies the whole cache", "stack_cache", CACHE, "ShrinkTo(kSmallCacheBytes);", ""),
    Fault("the estimate of a stack's depth is trusted", "stack_cache", MEMORY,
          "if (bytes < stack.size && madvise(", "if (bytes < 20000 && madvise("),
    Fault("unjoined threads keep all their pages", "stack_cache", PAGES,
          "bytes > kMaxUnjoinedBytes", "bytes > 100 * kMaxUnjoinedBytes"),
    Fault("the cache ignores RLIMIT_AS", "stack_cache", "backends/posix/memory_limits.cc",
          "IsLimited(RLIMIT_AS) ||", ""),
    Fault("static TLS comes out of the stack size", "large_tls", "backends/posix/thread.cc",
          "+ posix::GetProcess().stack_overhead);", "+ 16384);"),
    Fault("a priority leaves a real-time policy in force", "linux", "backends/posix/linux.cc",
          "!status.ok() || policy.uses_nice()", "true"),
    Fault("a thread is forgotten with its thread_locals", "posix", "backends/posix/current.cc",
          "return key != kNoKey ?", "return key == kNoKey - 1 ?"),
    Fault("visits keep a thread from exiting", "thread_local", LOCALS,
          "if (value->is_ending || IsInherited(*value))", "if (IsInherited(*value))"),
    Fault("a Combinable's values are not reused", "combinable", LOCALS,
          "if (spare_.empty() ||", "if (keeps_values() ||"),
    Fault("the creator's signals stay blocked", "posix", "backends/posix/thread.cc",
          "pthread_sigmask(SIG_SETMASK, &previous, nullptr);", ""),
    Fault("a library is not pinned", "unloading", "backends/posix/current.cc", "PinModule();", ""),
    Fault("ThreadLocal changes errno", "thread_local", LOCALS,
          "errno = c;", "static_cast<void>(c);"),
    Fault("exit hooks run oldest first", "hooks", "core/hooks/thread_hook.cc",
          "[--thread.started]", "[thread.hooks->size() - thread.started--]"),
    Fault("MainScope does not wait for thread_local destructors", "main_scope",
          "core/foreground/main_scope.cc", "thread.os_thread().Watch()", "false"),
    Fault("a member's failure does not stop its group", "group", "core/group/group_core.cc",
          "timeout.ok()) { RequestStop();", "timeout.ok()) {"),
    Fault("an out-of-order unbind is forgotten", "context", "core/context/thread_context.cc",
          "later.hidden.swap(hidden);", ""),
    Fault("workers are not reset", "pool_reset", WORKER, "undo_log_.Undo(*thread_, keeps_foreground);",
          "if (keeps_foreground) undo_log_.Undo(*thread_, true);"),
    Fault("a finished task's context lingers", "pool_reset", WORKER,
          "context().ReleaseSpare();", ""),
    Fault("workers inherit their creator's context", "pool_reset", "core/executor/workers.cc",
          "options.flow_context = false;", ""),
    Fault("a woken worker calls for no help", "scheduler", SCHEDULER,
          "if (worker.is_fresh) WakeHelpers();", ""),
    Fault("outside tasks get no turn", "scheduler", SCHEDULER,
          "worker.turn_end = shared_queue().tail();", "worker.turn_end = 0;"),
    Fault("outside tasks get one turn each", "scheduler", SCHEDULER,
          "worker.turn_end = shared_queue().tail();", "worker.turn_end = shared_queue().head() + 1;"),
    Fault("a stuck worker's children get no turn", "scheduler", SCHEDULER,
          "found = &other.queue;", "found = nullptr;"),
    Fault("a recursion goes breadth first", "scheduler", SCHEDULER,
          "is_recursing = worker.HasBranched();", "is_recursing = (worker.floor = INT64_MAX, false);"),
    Fault("an accept loop outruns its handlers", "scheduler", "core/executor/scheduler.h",
          "worker.floor = worker.queue.back() + 1;", ""),
    Fault("long tasks hide the time", "scheduler", "core/executor/turns.h",
          "|| coarse_tick != coarse_tick_;", "|| coarse_tick + 1 == 0;"),
    Fault("a chain of futures overflows the stack", "scheduler", WORKER,
          "thread_->stack_size / 2;", "thread_->stack_size * 2;"),
    Fault("a task is lost if no stand-in starts", "scheduler", WORKER,
          "if (!has_run) scheduler_.PutBack(task, state_);", ""),
    Fault("an inline task gets its waiter's rounding", "scheduler", WORKER,
          "original_float_mode_.MakeCurrent(); Run(task);", "Run(task);"),
    Fault("holes pile up in a worker's queue", "scheduler", "core/executor/worker_queue.cc",
          "std::bit_ceil(2 * size())", "2 * (back() - front() < capacity_ ? 64 : capacity_)"),
    Fault("holes pile up in the shared queue", "scheduler", "core/executor/shared_queue.cc",
          "++block.holes == QueueBlock::kSlots", "++block.holes < 0"),
    Fault("an idle pool keeps a burst's memory", "scheduler", "core/executor/executor.cc",
          "if (is_last) FreeMemoryIfIdleForLong(sleeper);", "static_cast<void>(is_last);"),
    Fault("an inline task frees no room", "scheduler", "core/executor/scheduler.h",
          "OfferRoom(); // Either way", "// Either way"),
    Fault("a neighbour's tree is searched breadth first", "scheduler", SCHEDULER,
          "!worker.HasBranched() &&", ""),
    Fault("a slow destructor uses up a turn", "scheduler", SCHEDULER,
          "else if (worker.has_taken_in_turn)", "else"),
    Fault("a forked worker runs its parent's tasks", "posix", WORKER,
          "while (!scheduler_.is_inherited()) {", "for (;;) {"),
    Fault("a loop drops its work as it ends", "run_loop", "core/executor/run_loop.cc",
          "core_->Run(/*waits=*/false).IgnoreError();", ""),
    Fault("a Send outwaits the loop's body", "run_loop", "core/thread/lifecycle.cc",
          "if (step_ != Step::kAwaitingOptions) thread_.TellObserversOfBodyEnd();", ""),
    Fault("a loop is destroyed under a late run", "run_loop", LOOP,
          "runs_ == 0 || BelongsToCaller();", "runs_ == 0 || BelongsToCaller() || has_ended_;"),
    Fault("composed: a stop wakes no sleeper", "stop", "core/stop/stop.cc",
          "parker.Unpark();", "static_cast<void>(parker);"),
    Fault("composed: Await's stop gives up on a held mutex", "stop", "core/stop/await.cc",
          "is_stopped_ = true;", "is_stopped_ = mutex_.TryLock(); if (is_stopped_) mutex_.Unlock();"),
    Fault("composed: a second interrupt is swallowed", "stop", "backends/posix/interrupts.cc",
          "&& !has_caught.exchange(true)) {", "&& (has_caught = true)) {"),
    Fault("composed: a stopped task stays queued", "future", "core/future/dependent.cc",
          "else if (one.TryDequeue()) {", "else if (one.is_done()) {"),
    Fault("composed: completions recurse without bound", "future", "core/executor/task.cc",
          "kMaxCompletionDepth = 16;", "kMaxCompletionDepth = 1 << 30;"),
    Fault("composed: Get misses work that is queued later", "future", "core/future/continuation.cc",
          "phase_ = Phase::kQueued; TellHelper();", "phase_ = Phase::kQueued;"),
    Fault("composed: WhenAll does not stop the rest", "future", "core/future/junction.cc",
          "RequestStop(*this);", ""),
    Fault("composed: missed ticks are made up", "timer", "core/future/timed_task.cc",
          "period_ * missed + period_", "period_ * (missed * 0) + period_"),
    Fault("composed: a loop's Stop leaves its timers", "timer", LOOP,
          "WakeIfNeeded(); timers().Close();", "WakeIfNeeded();"),
    Fault("composed: a stop reaches a coroutine's clean-up", "coroutine", "core/future/coroutine.cc",
          "next->is_shielded = thread_->work != this;", ""),
    Fault("composed: a coroutine's lambda is not kept", "coroutine", "core/future/relay.h",
          "task.keeps_call = true;", ""),
    Fault("composed: a group follows work that has ended", "task_group",
          "core/thread/stop_state.cc", "Phase::kEndedStopped : Phase::kEnded;",
          "Phase::kEndedStopped : Phase::kRunning;"),
    Fault("composed: ended tasks pile up in a group", "task_group", "core/task_group/lane.h",
          "kSlack = 64;", "kSlack = 1 << 29;"),
    Fault("parallel: a private job stays hidden", "parallel", "core/parallel/job_stack.cc",
          "&& CanBeRobbed()) ShareByForce();", "&& CanBeRobbed()) SetLimit(limit_);"),
    Fault("parallel: a waiter sleeps through its thief's forks", "parallel",
          "core/parallel/region.cc", "thief.Await(fork, helps);", "thief.Await(fork, false);"),
    Fault("parallel: a thief's failure stops nothing", "parallel", "core/parallel/region.cc",
          "if (!failure.ok()) fork.NoteFailure();", ""),
    Fault("parallel: an inner call has the outer one's context", "parallel",
          "core/context/thread_context.h", "frame_->values == map &&", "(map == map) &&"),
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
