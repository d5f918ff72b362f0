// Reports as JSON.

#include <optional>
#include <source_location>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "weft/base/quote.h"
#include "weft/diagnostics.h"

namespace weft {
namespace {

using internal::Quoted;

template <typename Items, typename F>
std::string Array(const Items& items, F to_json) {
  const auto append = [&](std::string* text, const auto& item) {
    *text += to_json(item);
  };
  return absl::StrCat("[", absl::StrJoin(items, ",", append), "]");
}

std::string Place(std::optional<std::source_location> where) {
  if (!where) return "null";
  return absl::StrCat(R"({"file":)", Quoted(where->file_name()), R"(,"line":)",
                      where->line(), "}");
}

// A list, since two keys may have one label.
std::string Value(const std::pair<const std::string, std::string>& value) {
  return absl::StrCat(R"({"label":)", Quoted(value.first), R"(,"value":)",
                      Quoted(value.second), "}");
}

// As text, since many readers keep only 53 bits of a number.
std::string Frame(const StackFrame& frame) {
  return absl::StrCat(R"({"address":"0x)", absl::Hex(frame.address),
                      R"(","symbol":)", Quoted(frame.symbol), "}");
}

std::string Queue(const QueueReport& queue) {
  return absl::StrCat(R"({"name":)", Quoted(queue.name), R"(,"created_at":)",
                      Place(queue.created_at), R"(,"thread":)", queue.thread,
                      R"(,"size":)", queue.size, R"(,"running":)",
                      queue.running, R"(,"queued":)", queue.queued,
                      R"(,"done":)", queue.done, "}");
}

}  // namespace

std::string ThreadReport::ToJson() const {
  return absl::StrCat(
      R"({"id":)", id, R"(,"os_id":)", os_id, R"(,"name":)", Quoted(name),
      R"(,"cpu_time_us":)", absl::ToInt64Microseconds(cpu_time),
      R"(,"spawned_at":)", Place(spawned_at), R"(,"task":)", Place(task),
      R"(,"wait":)", Quoted(wait), R"(,"awaited_thread":)", awaited_thread,
      R"(,"awaited_task":)", Place(awaited_task), R"(,"context":)",
      Array(context, Value), R"(,"stack":)", Array(stack, Frame), "}");
}

std::string ThreadDump::ToJson() const {
  const auto thread = [](const ThreadReport& report) {
    return report.ToJson();
  };
  return absl::StrCat(R"({"threads":)", Array(threads, thread), R"(,"pools":)",
                      Array(pools, Queue), R"(,"loops":)", Array(loops, Queue),
                      "}");
}

}  // namespace weft
