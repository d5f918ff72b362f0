#include "weft/base/quote.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "weft/base/utf8.h"

namespace weft::internal {
namespace {

// `character` is valid UTF-8.
char32_t Decode(absl::string_view character) {
  char32_t code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1) code &= 0x7F >> character.size();
  for (const char byte : character.substr(1)) code = code << 6 | (byte & 0x3F);
  return code;
}

// Controls, line separators, and the marks that make text run backwards.
bool CanMislead(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) ||
         (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

void WriteCharacter(absl::string_view character, TextSink sink) {
  const char32_t code = Decode(character);
  if (code == '\n') return sink("\\n");
  if (code == '"' || code == '\\') sink("\\");
  if (!CanMislead(code)) return sink(character);
  constexpr char kDigits[] = "0123456789abcdef";
  sink("\\u");
  for (const int shift : {12, 8, 4, 0}) sink({&kDigits[code >> shift & 15], 1});
}

}  // namespace

void WriteQuoted(absl::string_view text, TextSink sink) {
  const bool is_cut = text.size() > kMaxQuotedBytes;
  text = Utf8Prefix(text, kMaxQuotedBytes);
  sink("\"");
  while (!text.empty()) {
    const absl::string_view character = text.substr(
        0, std::max(std::countl_one(static_cast<unsigned char>(text[0])), 1));
    const bool is_valid = ValidUtf8Bytes(character) == character.size();
    is_valid ? WriteCharacter(character, sink) : sink("\\ufffd");
    text.remove_prefix(is_valid ? character.size() : 1);
  }
  sink(is_cut ? "...\"" : "\"");
}

std::string Quoted(absl::string_view text) {
  std::string quoted;
  WriteQuoted(text, [&quoted](absl::string_view piece) {
    absl::StrAppend(&quoted, piece);
  });
  return quoted;
}

}  // namespace weft::internal
