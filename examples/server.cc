// A server in miniature: requests fan out over a pool, each log line carries
// its request's id without that being passed anywhere, and shutdown loses
// nothing.

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "weft/context.h"
#include "weft/thread_pool.h"

namespace {

constexpr int kRequests = 5;
constexpr int kShards = 3;

constinit const weft::ContextLocal<std::string> request_id;
std::atomic<int> answered = 0;

void Log(absl::string_view message) {
  const std::string* const id = request_id.Get();
  absl::PrintF("[%-4s] %-9s %s\n", id != nullptr ? *id : "-",
               weft::CurrentThread().name(), message);
}

absl::StatusOr<int> QueryShard(int shard) {
  if (request_id.Get() == nullptr) return absl::InternalError("no request id");
  Log(absl::StrCat("querying shard ", shard));
  return 10 * shard;
}

absl::StatusOr<int> Search(weft::ThreadPool& pool) {
  std::vector<weft::Future<absl::StatusOr<int>>> queries;
  for (int shard = 0; shard < kShards; ++shard) {
    auto query = pool.Submit(QueryShard, shard);
    if (!query.ok()) return query.status();
    queries.push_back(*std::move(query));
  }
  int hits = 0;
  for (auto& query : queries) {
    // On a worker this cannot deadlock, however busy the pool is.
    const absl::StatusOr<int> found = query.Get();
    if (!found.ok()) return found.status();
    hits += *found;
  }
  return hits;
}

void Handle(weft::ThreadPool* pool) {
  const absl::StatusOr<int> hits = Search(*pool);
  Log(hits.ok() ? absl::StrCat("200 OK, ", *hits, " hits")
                : hits.status().ToString());
  if (hits.ok()) ++answered;
}

absl::Status Serve() {
  const auto pool = weft::ThreadPool::Create(
      {.threads = 2,
       .thread_options = {.name = "handler", .block_signals = true},
       .max_queued = 64});
  if (!pool.ok()) return pool.status();

  for (int number = 1; number <= kRequests; ++number) {
    const auto bound = request_id.Bind(absl::StrCat("r-", number));
    Log("accepted");
    const absl::Status status =
        (*pool)->Schedule(absl::Seconds(1), Handle, pool->get());
    if (!status.ok()) Log("503 Service Unavailable");
  }

  for (const weft::ThreadRef& thread : weft::ListThreads()) {
    Log(absl::StrFormat("live: thread %d \"%s\", OS id %d, %v of CPU",
                        thread.id(), thread.name(), thread.os_id(),
                        thread.cpu_time()));
  }

  // Requests in flight get a grace period, and are then asked to give up.
  if (!(*pool)->WaitFor(absl::Seconds(30))) (*pool)->RequestStop();
  return absl::OkStatus();
}

}  // namespace

int main() {
  Log(absl::StrCat("shut down: ", Serve().ToString()));
  return answered == kRequests ? 0 : 1;
}
