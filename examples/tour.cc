// Counts primes on several threads, and shows what weft knows about them.

#include <cstdio>
#include <stop_token>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/thread.h"

namespace {

bool IsPrime(int number) {
  for (int divisor = 2; divisor * divisor <= number; ++divisor) {
    if (number % divisor == 0) return false;
  }
  return number > 1;
}

absl::StatusOr<int> CountPrimes(std::stop_token stop, int begin, int end) {
  int count = 0;
  for (int number = begin; number < end; ++number) {
    if (stop.stop_requested()) return absl::CancelledError();
    count += IsPrime(number) ? 1 : 0;
  }
  return count;
}

absl::Status CountInParallel() {
  constexpr int kParts = 4;
  constexpr int kPartSize = 500'000;
  // On any early return these are asked to stop, and joined.
  std::vector<weft::Thread<absl::StatusOr<int>>> counters;
  for (int part = 0; part < kParts; ++part) {
    auto counter = weft::Spawn(
        {.name = absl::StrCat("counter-", part), .stack_size = 256 << 10},
        CountPrimes, part * kPartSize, (part + 1) * kPartSize);
    if (!counter.ok()) return counter.status();
    counters.push_back(*std::move(counter));
  }

  int total = 0;
  for (auto& counter : counters) {
    const weft::ThreadRef ref = counter.ref();
    const absl::StatusOr<int> count = counter.Join();
    if (!count.ok()) return count.status();
    total += *count;
    absl::PrintF("  %s (OS id %d) found %d primes in %d ms of CPU\n",
                 ref.name(), ref.os_id(), *count,
                 absl::ToInt64Milliseconds(ref.cpu_time()));
  }
  absl::PrintF("%d primes are below %d.\n", total, kParts * kPartSize);
  return total == 148'933 ? absl::OkStatus()
                          : absl::InternalError("miscounted");
}

absl::Status GiveUpOnSlowWork() {
  auto slow = weft::Spawn(CountPrimes, 0, 2'000'000'000);
  if (!slow.ok()) return slow.status();
  if (!slow->WaitFor(absl::Milliseconds(20))) slow->RequestStop();
  absl::PrintF("A count to two billion, given 20 ms: %v\n",
               slow->Join().status());
  return absl::OkStatus();
}

absl::Status TimeStarts() {
  constexpr int kThreads = 1000;
  const absl::Time start = absl::Now();
  for (int i = 0; i < kThreads; ++i) {
    auto thread = weft::Spawn([] {});
    const absl::Status status = thread.ok() ? thread->Join() : thread.status();
    if (!status.ok()) return status;
  }
  absl::PrintF("Starting and joining a thread takes %.0f microseconds here.\n",
               absl::ToDoubleMicroseconds(absl::Now() - start) / kThreads);
  return absl::OkStatus();
}

}  // namespace

int main() {
  absl::PrintF("weft, on the %s backend\n", weft::BackendName());
  absl::Status status = CountInParallel();
  status.Update(GiveUpOnSlowWork());
  status.Update(TimeStarts());
  absl::PrintF("A start that cannot work says why: %v\n",
               weft::Spawn({.affinity = {-1}}, [] {}).status());
  if (!status.ok()) absl::FPrintF(stderr, "%v\n", status);
  return status.ok() ? 0 : 1;
}
