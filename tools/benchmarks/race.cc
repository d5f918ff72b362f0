#include "tools/benchmarks/race.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <iostream>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "benchmark/benchmark.h"

namespace weft::race {
namespace {

// Nanoseconds per item, one of each for each repetition.
struct Samples {
  std::vector<double> wall;
  std::vector<double> cpu;
};

struct Entry {
  Row row;
  std::string contender;
  std::function<void(benchmark::State&)> run;
  Samples samples = {};
};

std::vector<Entry>& AllEntries() {
  static absl::NoDestructor<std::vector<Entry>> entries;
  return *entries;
}

std::string RowOf(const Entry& entry) {
  return absl::StrCat(entry.row.table, "/", entry.row.name);
}

std::string NameOf(const Entry& entry) {
  return absl::StrCat(RowOf(entry), "/", entry.contender);
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

double Wall(const Entry* entry) { return Median(entry->samples.wall); }
double Cpu(const Entry* entry) { return Median(entry->samples.cpu); }

std::string Format(double nanoseconds) {
  if (nanoseconds < 10) return absl::StrFormat("%.2f ns", nanoseconds);
  if (nanoseconds < 1000) return absl::StrFormat("%.0f ns", nanoseconds);
  return absl::StrFormat("%.1f µs", nanoseconds / 1000);
}

// The distinct values of `key`, in the order that they first appear.
template <typename Key>
std::vector<std::vector<const Entry*>> GroupBy(
    const std::vector<const Entry*>& entries, Key key) {
  std::vector<std::vector<const Entry*>> groups;
  std::map<std::string, size_t> places;
  for (const Entry* const entry : entries) {
    const auto [place, is_new] = places.emplace(key(*entry), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(entry);
  }
  return groups;
}

// The geometric mean of the speed-ups over each peer, in the rows that it ran.
void PrintEachPeer(const std::vector<const Entry*>& table) {
  std::map<std::string, std::vector<double>> logs;
  for (const std::vector<const Entry*>& row : GroupBy(table, RowOf)) {
    const auto ours = std::ranges::find(row, "weft", &Entry::contender);
    if (ours == row.end()) continue;
    for (const Entry* const peer : row) {
      if (peer == *ours) continue;
      logs[peer->contender].push_back(std::log(Wall(peer) / Wall(*ours)));
    }
  }
  if (logs.size() < 2) return;
  absl::PrintF("Against each peer alone:");
  const char* separator = "";
  for (const auto& [peer, rows] : logs) {
    const double mean = std::reduce(rows.begin(), rows.end()) / rows.size();
    absl::PrintF("%s %s %.2fx", separator, peer, std::exp(mean));
    separator = ";";
  }
  absl::PrintF(".\n");
}

void PrintTable(const std::vector<const Entry*>& table) {
  absl::PrintF(
      "\n### %s\n\n| Row | weft | CPU | Best peer | Its time | Its CPU | "
      "Speed-up | In CPU |\n"
      "|---|--:|--:|---|--:|--:|--:|--:|\n",
      table.front()->row.table);
  double log_wall = 0;
  double log_cpu = 0;
  double lowest = INFINITY;
  int raced = 0;
  for (std::vector<const Entry*>& row : GroupBy(table, RowOf)) {
    const auto place = std::ranges::find(row, "weft", &Entry::contender);
    if (place == row.end()) continue;
    const Entry* const ours = *place;
    row.erase(place);
    absl::PrintF("| %s | %s | %s |", ours->row.name, Format(Wall(ours)),
                 Format(Cpu(ours)));
    if (row.empty()) {
      absl::PrintF(" | | | | |\n");
      continue;
    }
    const Entry* const best = std::ranges::min(row, {}, Wall);
    const double speed_up = Wall(best) / Wall(ours);
    absl::PrintF(" %s | %s | %s | %.2fx | %.2fx |\n", best->contender,
                 Format(Wall(best)), Format(Cpu(best)), speed_up,
                 Cpu(best) / Cpu(ours));
    log_wall += std::log(speed_up);
    log_cpu += std::log(Cpu(best) / Cpu(ours));
    lowest = std::min(lowest, speed_up);
    ++raced;
  }
  if (raced == 0) return;
  absl::PrintF("\nGeometric mean %.2fx (%.2fx in CPU time); lowest %.2fx.\n",
               std::exp(log_wall / raced), std::exp(log_cpu / raced), lowest);
  PrintEachPeer(table);
}

class Reporter final : public benchmark::BenchmarkReporter {
  bool ReportContext(const Context& /*context*/) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      Entry& entry =
          *std::ranges::find(AllEntries(), run.run_name.function_name, NameOf);
      entry.samples.wall.push_back(run.GetAdjustedRealTime() / entry.row.items);
      entry.samples.cpu.push_back(entry.row.measures_itself
                                      ? entry.samples.wall.back()
                                      : run.GetAdjustedCPUTime() /
                                            entry.row.items);
    }
  }
};

// Only one row's repetitions are shuffled together. A machine's speed drifts,
// and so its contenders all meet the same speed.
size_t Race(const std::vector<const Entry*>& row, std::ostream& errors) {
  benchmark::ClearRegisteredBenchmarks();
  for (const Entry* const entry : row) {
    auto* const timed =
        benchmark::RegisterBenchmark(NameOf(*entry), entry->run);
    timed->MeasureProcessCPUTime();
    if (entry->row.measures_itself) {
      timed->UseManualTime()->Iterations(1);
    } else {
      timed->UseRealTime();
    }
    if (entry->row.min_seconds > 0) timed->MinTime(entry->row.min_seconds);
  }
  Reporter reporter;
  reporter.SetErrorStream(&errors);
  return benchmark::RunSpecifiedBenchmarks(&reporter);
}

// Returns false, and says why, if the filter matched nothing.
bool RaceAll() {
  std::vector<const Entry*> entries;
  for (const Entry& entry : AllEntries()) entries.push_back(&entry);
  size_t matches = 0;
  std::ostringstream errors;
  for (const auto& row : GroupBy(entries, RowOf)) {
    errors.str("");  // Each row that is filtered out makes one.
    matches += Race(row, errors);
  }
  if (matches == 0) std::cerr << errors.str();
  std::erase_if(entries,
                [](const Entry* e) { return e->samples.wall.empty(); });
  std::ranges::for_each(
      GroupBy(entries, [](const Entry& e) { return e.row.table; }), PrintTable);
  return matches > 0;
}

}  // namespace

void Enter(const Row& row, const std::string& contender,
           std::function<void(benchmark::State&)> run) {
  AllEntries().push_back({row, contender, std::move(run)});
}

}  // namespace weft::race

int main(int argc, char** argv) {
  // Flags that the user gives come later, and so win.
  std::string defaults[] = {"--benchmark_enable_random_interleaving=true",
                            "--benchmark_repetitions=15",
                            "--benchmark_min_time=0.02s"};
  std::vector<char*> arguments = {argv[0]};
  for (std::string& flag : defaults) arguments.push_back(flag.data());
  arguments.insert(arguments.end(), argv + 1, argv + argc);
  argc = static_cast<int>(arguments.size());
  benchmark::Initialize(&argc, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(argc, arguments.data())) return 1;
  return weft::race::RaceAll() ? 0 : 1;
}
