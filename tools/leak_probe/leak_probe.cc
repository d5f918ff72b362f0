// Measures what threads that use the C runtime leave behind, for each way of
// creating and ending them, on whatever machine it is run on.

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/log/absl_check.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "weft/test/os.h"
#include "weft/thread.h"

ABSL_FLAG(int, threads, 2000, "How many threads each row measures.");
ABSL_FLAG(bool, json, false, "Print JSON in place of a table.");

namespace weft::test {
namespace {

// Per thread.
struct Left {
  // Below the smallest block, and below one in twenty.
  bool leaks_heap() const { return heap_bytes >= 8; }
  bool leaks_handles() const { return handles >= 0.05; }
  bool leaks_mappings() const { return mappings >= 0.05; }
  bool leaks() const {
    return leaks_heap() || leaks_handles() || leaks_mappings();
  }

  double heap_bytes;
  double handles;
  double mappings;
};

struct Row {
  std::string creator;
  void (*run)(std::function<void()> body, bool joins);
  bool joins;
  std::string ending;
  void (*end)();
  Left left = {};
};

// Each of these keeps something per thread in at least one runtime.
void UseTheRuntime() {
  errno = 0;
  char words[] = "one two";
  const std::time_t epoch = 0;
  char text[256];
  std::snprintf(text, sizeof(text), "%s %s %d %d %s %f",
                std::strtok(words, " "), std::strerror(12345),
                std::gmtime(&epoch)->tm_year, std::rand(),
                std::localeconv()->decimal_point, std::strtod("1.5", nullptr));
  ABSL_CHECK(std::setlocale(LC_ALL, nullptr) != nullptr &&
             std::fflush(stderr) == 0);
}

void RunWithWeft(std::function<void()> body, bool joins) {
  absl::StatusOr<Thread<>> thread = Spawn(std::move(body));
  ABSL_CHECK_OK(thread.status());
  if (!joins) ABSL_CHECK_OK(thread->Detach());
}

// Runs `count` threads one after another, and measures once all are gone.
Usage RunThreads(const Row& row, int count) {
  const int64_t threads_before = MeasureUsage().threads;
  for (int i = 0; i < count; ++i) {
    absl::Notification has_run;
    row.run(
        [&has_run, end = row.end] {
          UseTheRuntime();
          has_run.Notify();
          end();
        },
        row.joins);
    has_run.WaitForNotification();
  }
  do {
    absl::SleepFor(absl::Milliseconds(20));
  } while (MeasureUsage().threads > threads_before);
  TrimStackCache();
  return MeasureUsage();
}

// A leak grows in both halves. A cache that is still filling seldom does.
Left Measure(const Row& row, int count) {
  const int half = count / 2;
  const Usage start = RunThreads(row, 50);
  const Usage middle = RunThreads(row, half);
  const Usage end = RunThreads(row, half);
  const auto growth = [&](int64_t Usage::* field) {
    const int64_t least =
        std::min(middle.*field - start.*field, end.*field - middle.*field);
    return static_cast<double>(std::max<int64_t>(least, 0)) / half;
  };
  return {growth(&Usage::heap_bytes), growth(&Usage::handles),
          growth(&Usage::mappings)};
}

std::vector<Row> AllRows() {
  std::vector<Row> rows;
  const auto add = [&](const std::string& creator, auto run,
                       const std::vector<BareCall>& exits) {
    for (const bool joins : {true, false}) {
      rows.push_back({creator, run, joins, "return", [] {}});
      for (const BareCall& exit : exits)
        rows.push_back({creator, run, joins, exit.exit_name, exit.exit});
    }
  };
  add("weft", RunWithWeft, ExitCalls());
  for (const BareCall& call : BareCalls()) {
    // The OS's call, and the runtime's that goes with this creation call.
    std::vector<BareCall> exits = {ExitCalls().front()};
    if (call.exit != exits.front().exit) exits.push_back(call);
    add(call.name, call.run, exits);
  }
  return rows;
}

void PrintTable(const std::vector<Row>& rows) {
  absl::PrintF("Runtime: %s\nweft's backend: %s\n\n", RuntimeName(),
               BackendName());
  absl::PrintF("%-15s %-9s %-13s %10s %8s %9s  (left per thread)\n",
               "Created by", "Owner", "Ends by", "Heap bytes", "Handles",
               "Mappings");
  for (const Row& row : rows) {
    absl::PrintF("%-15s %-9s %-13s %10.1f %8.2f %9.2f%s\n", row.creator,
                 row.joins ? "joins" : "detaches", row.ending,
                 row.left.heap_bytes, row.left.handles, row.left.mappings,
                 row.left.leaks() ? "  LEAKS" : "");
  }
}

void PrintJson(const std::vector<Row>& rows) {
  const auto format = [](std::string* out, const Row& row) {
    absl::StrAppendFormat(
        out,
        R"(  {"creator": "%s", "joined": %v, "ending": "%s", "heap_bytes": %.1f, )"
        R"("handles": %.2f, "mappings": %.2f, "leaks": %v})",
        row.creator, row.joins, row.ending, row.left.heap_bytes,
        row.left.handles, row.left.mappings, row.left.leaks());
  };
  absl::PrintF(
      "{\"runtime\": \"%s\", \"backend\": \"%s\", \"rows\": [\n%s\n]}\n",
      RuntimeName(), BackendName(), absl::StrJoin(rows, ",\n", format));
}

int Main(int count) {
  if (count < 100) {
    absl::FPrintF(stderr, "--threads must be at least 100, not %d\n", count);
    return 2;
  }
  std::vector<Row> rows = AllRows();
  for (Row& row : rows) row.left = Measure(row, count);
  const bool weft_leaks = std::ranges::any_of(rows, [](const Row& row) {
    return row.creator == "weft" && row.left.leaks();
  });

  Row planted = {"planted leak", RunWithWeft, true, "return", PlantLeak};
  planted.left = Measure(planted, 200);
  rows.push_back(planted);
  (absl::GetFlag(FLAGS_json) ? PrintJson : PrintTable)(rows);

  const bool counts_mappings = MeasureUsage().mappings > 0;
  if (!planted.left.leaks_heap() || !planted.left.leaks_handles() ||
      planted.left.leaks_mappings() != counts_mappings) {
    absl::FPrintF(
        stderr,
        "The planted leak was missed, so these figures prove nothing.\n");
    return 2;
  }
  return weft_leaks ? 1 : 0;
}

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "Prints what threads leave behind. Exits with 1 if weft's threads leak, "
      "and with 2 if it cannot tell.");
  absl::ParseCommandLine(argc, argv);
  return weft::test::Main(absl::GetFlag(FLAGS_threads));
}
