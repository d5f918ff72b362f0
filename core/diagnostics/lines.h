// The lines of a report. A crash's report uses them too, so they neither
// allocate nor lock.

#ifndef WEFT_CORE_DIAGNOSTICS_LINES_H_
#define WEFT_CORE_DIAGNOSTICS_LINES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "weft/base/quote.h"

namespace weft::internal {

template <typename... Pieces>
void Write(TextSink sink, const Pieces&... pieces) {
  (sink(absl::AlphaNum(pieces).Piece()), ...);
}

// As in `thread 7 "name"`. It ends no line.
void WriteThread(uint64_t id, absl::string_view name, TextSink sink);
// The rest of that line.
void WriteTotals(uint64_t os_id, absl::Duration cpu_time, TextSink sink);

// These write whole lines, or nothing if there is nothing to say.
void WriteOrigin(std::source_location spawned_at, TextSink sink);
void WriteTask(std::optional<std::source_location> task, TextSink sink);
void WriteLabel(absl::string_view label, absl::string_view text, TextSink sink);

struct Awaited {
  uint64_t thread = 0;
  absl::string_view thread_name = {};
  std::optional<std::source_location> task = {};
};
void WriteWait(absl::string_view call, const Awaited& awaited, TextSink sink);

// A frame that comes `repeats` times in a row.
void WriteFrame(uintptr_t address, absl::string_view symbol, size_t repeats,
                TextSink sink);

// Calls `f(frame, repeats)` for each run of equal frames.
template <typename Frames, typename F>
void ForEachRun(const Frames& frames, F f) {
  for (size_t first = 0, next = 0; first < frames.size(); first = next) {
    while (next < frames.size() && frames[next] == frames[first]) ++next;
    f(frames[first], next - first);
  }
}

}  // namespace weft::internal

#endif  // WEFT_CORE_DIAGNOSTICS_LINES_H_
