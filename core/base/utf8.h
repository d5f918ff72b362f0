#ifndef WEFT_CORE_BASE_UTF8_H_
#define WEFT_CORE_BASE_UTF8_H_

#include <cstddef>

#include "absl/strings/string_view.h"

namespace weft::internal {

// How many bytes come before the first stray, overlong or cut sequence,
// surrogate, or character beyond U+10FFFF.
size_t ValidUtf8Bytes(absl::string_view text);

// The longest prefix of whole characters within `max_bytes`.
absl::string_view Utf8Prefix(absl::string_view text, size_t max_bytes);

}  // namespace weft::internal

#endif  // WEFT_CORE_BASE_UTF8_H_
