// Users' text, made safe for a line of a report and for JSON.

#ifndef WEFT_CORE_BASE_QUOTE_H_
#define WEFT_CORE_BASE_QUOTE_H_

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"

namespace weft::internal {

constexpr size_t kMaxQuotedBytes = 1024;

// Takes text a piece at a time.
using TextSink = absl::FunctionRef<void(absl::string_view)>;

// Writes `text` as a JSON string, which is one line and has no control
// characters. Bytes that are not UTF-8 become U+FFFD. Beyond kMaxQuotedBytes it
// is cut, and ends in "...". It neither allocates nor locks.
void WriteQuoted(absl::string_view text, TextSink sink);
std::string Quoted(absl::string_view text);

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_QUOTE_H_
