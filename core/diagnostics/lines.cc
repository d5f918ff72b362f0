#include "weft/diagnostics/lines.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <source_location>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "weft/base/quote.h"

namespace weft::internal {
namespace {

void WriteATask(std::source_location where, TextSink sink) {
  sink("a task");
  if (where.line() != 0)
    Write(sink, " from ", where.file_name(), ":", where.line());
}

}  // namespace

void WriteThread(uint64_t id, absl::string_view name, TextSink sink) {
  Write(sink, "thread ", id);
  if (name.empty()) return;
  sink(" ");
  WriteQuoted(name, sink);
}

void WriteTotals(uint64_t os_id, absl::Duration cpu_time, TextSink sink) {
  Write(sink, " (OS id ", os_id, ", ", absl::ToInt64Milliseconds(cpu_time),
        " ms of CPU)\n");
}

void WriteOrigin(std::source_location spawned_at, TextSink sink) {
  if (spawned_at.line() == 0) return;
  Write(sink, "  started at ", spawned_at.file_name(), ":", spawned_at.line(),
        "\n");
}

void WriteTask(std::optional<std::source_location> task, TextSink sink) {
  if (!task) return;
  sink("  running ");
  WriteATask(*task, sink);
  sink("\n");
}

void WriteLabel(absl::string_view label, absl::string_view text,
                TextSink sink) {
  sink("  ");
  WriteQuoted(label, sink);
  sink(" = ");
  WriteQuoted(text, sink);
  sink("\n");
}

void WriteWait(absl::string_view call, const Awaited& awaited, TextSink sink) {
  if (call.empty()) return;
  Write(sink, call == "idle" ? "  " : "  waiting in ", call);
  if (awaited.task || awaited.thread != 0) sink(" for ");
  if (awaited.task) WriteATask(*awaited.task, sink);
  if (awaited.task && awaited.thread != 0) sink(", on ");
  if (awaited.thread != 0)
    WriteThread(awaited.thread, awaited.thread_name, sink);
  sink("\n");
}

void WriteFrame(uintptr_t address, absl::string_view symbol, size_t repeats,
                TextSink sink) {
  Write(sink, "    0x", absl::Hex(address, absl::kZeroPad12), " ",
        symbol.empty() ? "?" : symbol);
  if (repeats > 1) Write(sink, " (", repeats, " times)");
  sink("\n");
}

}  // namespace weft::internal
