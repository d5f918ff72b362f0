// A search server on a loopback socket. `server PORT` runs until Ctrl-C or
// SIGTERM. Each datagram is "<id> <query>", and is answered with "<id>
// <result>". The query "cancel" stops the earlier request with that id, and
// "dump" prints what every thread is doing.
//
// One loop owns the requests, so they need no lock. Each is a coroutine, which
// hands the searching to a pool.

#include "examples/server.h"

#include <atomic>
#include <functional>
#include <map>
#include <stop_token>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "examples/loopback.h"
#include "weft/context.h"
#include "weft/diagnostics.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/task_group.h"
#include "weft/thread_pool.h"

namespace {

constexpr int kShards = 3;
constexpr int kAttempts = 3;

constinit const weft::ContextLocal<std::string> request_id("request");

// Every line has its request's id, which nobody has to pass around.
void Log(const std::string& message) {
  const std::string* const id = request_id.Get();
  absl::PrintF("[%s] %s\n", id != nullptr ? *id : "-", message);
}

// Stands for real work: "slow" takes an hour, and "flaky" fails at first.
absl::Status SearchShard(const std::string& query, int attempt,
                         std::atomic<int>& hits) {
  Log("searching a shard");
  if (query == "flaky" && attempt == 1) return absl::UnavailableError("busy");
  hits += static_cast<int>(query.size());
  return weft::SleepFor(query == "slow" ? absl::Hours(1)
                                        : absl::ZeroDuration());
}

// The group stops when this task does, or at the deadline.
absl::StatusOr<int> Search(weft::ThreadPool& pool, const std::string& query,
                           int attempt, absl::Time deadline) {
  // It logs a request that has not heeded its deadline.
  const weft::HangWatch watch(deadline - absl::Now() + absl::Seconds(5));
  std::atomic<int> hits = 0;
  weft::TaskGroup shards(pool, {.timeout = deadline - absl::Now()});
  absl::Status status;
  for (int i = 0; i < kShards; ++i) {
    status.Update(shards.Schedule(SearchShard, query, attempt, std::ref(hits)));
  }
  status.Update(shards.Join());
  if (!status.ok()) return status;
  return hits.load();
}

class Server {
 public:
  Server(const Socket& socket, weft::ThreadPool& pool, absl::Duration patience)
      : socket_(socket), pool_(pool), patience_(patience) {}

  absl::Status Run() {
    const auto on_interrupt = weft::OnInterrupt(
        [this] { loop_.Post([this] { ShutDown(); }).IgnoreError(); });
    if (!on_interrupt.ok()) return on_interrupt.status();
    const auto housekeeping =
        loop_.PostEvery(absl::Milliseconds(200), [this] { ForgetAnswered(); });
    if (!housekeeping.ok()) return housekeeping.status();
    auto receiver = weft::Spawn({.name = "receiver"}, &Server::Receive, this);
    if (!receiver.ok()) return receiver.status();

    absl::Status status = loop_.Run();
    receiver->RequestStop();
    socket_.Send(socket_.port(), "");  // A stop cannot end a call to the OS.
    return status;
  }

 private:
  void Receive(const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      loop_.Post([this, datagram = socket_.Receive()] { Accept(datagram); })
          .IgnoreError();
    }
  }

  void Accept(const Datagram& datagram) {
    const std::pair<std::string, std::string> words =
        absl::StrSplit(datagram.text, absl::MaxSplits(' ', 1));
    const auto& [id, query] = words;
    if (id.empty() || is_closing_) return;
    weft::Future<>& request = requests_[id];
    if (query == "cancel") {
      request.RequestStop();
    } else if (query == "dump") {
      Log(weft::DumpThreads().ToString());
      socket_.Send(datagram.port, absl::StrCat(id, " dumped"));
    } else if (request.WaitFor(absl::ZeroDuration())) {
      request = Handle(datagram.port, id, query);
    }
  }

  weft::Future<> Handle(int client, std::string id, std::string query) {
    const auto bound = request_id.Bind(id);
    const absl::Time deadline = absl::Now() + patience_;
    absl::StatusOr<int> hits;
    for (int attempt = 1; attempt <= kAttempts; ++attempt) {
      auto search =
          pool_.Submit(Search, std::ref(pool_), query, attempt, deadline);
      hits = co_await std::move(search);
      if (!absl::IsUnavailable(hits.status())) break;
      Log("will try again");
      const absl::Status waited = co_await weft::Delay(absl::Milliseconds(20));
      if (!waited.ok()) break;
    }
    const std::string result =
        hits.ok() ? absl::StrCat(*hits, " hits")
                  : absl::StatusCodeToString(hits.status().code());
    Log(result);
    socket_.Send(client, absl::StrCat(id, " ", result));
  }

  void ForgetAnswered() {
    const auto count = std::erase_if(requests_, [](auto& entry) {
      return entry.second.WaitFor(absl::ZeroDuration());
    });
    if (count > 0) Log(absl::StrCat("forgot ", count, " answered requests"));
  }

  // Every client gets its answer before the loop stops.
  weft::Future<> ShutDown() {
    is_closing_ = true;
    for (auto& [id, request] : requests_) request.RequestStop();
    for (auto& [id, request] : std::exchange(requests_, {})) {
      if (request.valid()) (co_await std::move(request)).IgnoreError();
    }
    loop_.Stop();
  }

  const Socket& socket_;
  weft::ThreadPool& pool_;
  const absl::Duration patience_;
  std::map<std::string, weft::Future<>> requests_;
  bool is_closing_ = false;
  weft::RunLoop loop_;
};

}  // namespace

absl::Status Serve(const Socket& socket, absl::Duration patience) {
  weft::InstallCrashReporter();
  const auto pool = weft::ThreadPool::Create({.threads = 8});
  if (!pool.ok()) return pool.status();
  return Server(socket, **pool, patience).Run();
}
