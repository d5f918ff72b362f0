// Reports as text.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "weft/base/quote.h"
#include "weft/diagnostics.h"
#include "weft/diagnostics/lines.h"

namespace weft {
namespace {

using internal::TextSink;
using internal::Write;
using Threads = std::vector<const ThreadReport*>;
using Names = std::map<uint64_t, absl::string_view>;

// Of threads that are alike in all else.
constexpr size_t kMostNamed = 8;

template <typename F>
std::string Collect(F write) {
  std::string text;
  write([&text](absl::string_view piece) { absl::StrAppend(&text, piece); });
  return text;
}

void WriteHeading(const ThreadReport& thread, TextSink sink) {
  internal::WriteThread(thread.id, thread.name, sink);
  internal::WriteTotals(thread.os_id, thread.cpu_time, sink);
}

void WriteDoings(const ThreadReport& thread, const Names& names,
                 TextSink sink) {
  internal::WriteOrigin(thread.spawned_at, sink);
  internal::WriteTask(thread.task, sink);
  const auto name = names.find(thread.awaited_thread);
  internal::WriteWait(
      thread.wait,
      {thread.awaited_thread, name != names.end() ? name->second : "",
       thread.awaited_task},
      sink);
  for (const auto& [label, text] : thread.context)
    internal::WriteLabel(label, text, sink);
}

void WriteStack(const ThreadReport& thread, TextSink sink) {
  internal::ForEachRun(
      thread.stack, [sink](const StackFrame& frame, size_t repeats) {
        internal::WriteFrame(frame.address, frame.symbol, repeats, sink);
      });
}

// By the text that `write` gives for each, in the order that those first
// appear.
template <typename F>
std::vector<std::pair<std::string, Threads>> GroupBy(const Threads& threads,
                                                     F write) {
  std::vector<std::pair<std::string, Threads>> groups;
  std::map<std::string, size_t> places;
  for (const ThreadReport* const thread : threads) {
    const auto [place, is_new] = places.emplace(
        Collect([&](TextSink sink) { write(*thread, sink); }), groups.size());
    if (is_new) groups.emplace_back(place->first, Threads());
    groups[place->second].second.push_back(thread);
  }
  return groups;
}

void WriteQueue(absl::string_view kind, const QueueReport& queue,
                TextSink sink) {
  sink(kind);
  if (!queue.name.empty()) Write(sink, " ", internal::Quoted(queue.name));
  if (queue.thread != 0) Write(sink, " on thread ", queue.thread);
  if (queue.created_at.line() != 0) {
    Write(sink, " from ", queue.created_at.file_name(), ":",
          queue.created_at.line());
  }
  Write(sink, ": size ", queue.size, ", ", queue.running, " running, ",
        queue.queued, " queued, ", queue.done, " done\n");
}

void WriteDump(const ThreadDump& dump, TextSink sink) {
  for (const QueueReport& pool : dump.pools) WriteQueue("pool", pool, sink);
  for (const QueueReport& loop : dump.loops) WriteQueue("loop", loop, sink);
  Threads threads;
  Names names;
  for (const ThreadReport& thread : dump.threads) {
    threads.push_back(&thread);
    names[thread.id] = thread.name;
  }
  const auto write_doings = [&names](const ThreadReport& thread, TextSink to) {
    WriteDoings(thread, names, to);
  };
  for (const auto& [stack, sharers] : GroupBy(threads, WriteStack)) {
    sink("\n");
    for (const auto& [doings, alike] : GroupBy(sharers, write_doings)) {
      for (size_t i = 0; i < alike.size() && i < kMostNamed; ++i)
        WriteHeading(*alike[i], sink);
      if (alike.size() > kMostNamed)
        Write(sink, "and ", alike.size() - kMostNamed, " more\n");
      sink(doings);
    }
    if (sharers.size() > 1 && !stack.empty())
      Write(sink, "  all ", sharers.size(), " are at\n");
    Write(sink, stack.empty() ? "    (no stack)\n" : "", stack);
  }
}

}  // namespace

std::string ThreadReport::ToString() const {
  return Collect([this](TextSink sink) {
    WriteHeading(*this, sink);
    WriteDoings(*this, {}, sink);
    WriteStack(*this, sink);
  });
}

std::string ThreadDump::ToString() const {
  return Collect([this](TextSink sink) { WriteDump(*this, sink); });
}

}  // namespace weft
