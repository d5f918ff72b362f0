#include "weft/base/utf8.h"

#include <bit>
#include <cstddef>

#include "absl/strings/string_view.h"

namespace weft::internal {
namespace {

bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }

}  // namespace

size_t ValidUtf8Bytes(absl::string_view text) {
  constexpr char32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  for (size_t i = 0; i < text.size();) {
    const size_t start = i;
    const auto lead = static_cast<unsigned char>(text[i++]);
    const int length = std::countl_one(lead);
    if (length == 0) continue;
    if (length == 1 || length > 4) return start;
    char32_t code = lead & (0x7F >> length);
    for (int left = length - 1; left > 0; --left) {
      if (i == text.size() || !IsContinuation(text[i])) return start;
      code = code << 6 | (text[i++] & 0x3F);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    if (code < kSmallest[length] || code > 0x10FFFF || is_surrogate) {
      return start;
    }
  }
  return text.size();
}

absl::string_view Utf8Prefix(absl::string_view text, size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  while (max_bytes > 0 && IsContinuation(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes);
}

}  // namespace weft::internal
