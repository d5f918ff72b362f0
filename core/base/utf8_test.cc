#include "weft/base/utf8.h"

#include <string>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Utf8, AcceptsTheFirstAndLastCharacterOfEachLength) {
  for (const std::string text :
       {"\x01\x7F", "\xC2\x80\xDF\xBF", "\xE0\xA0\x80\xEF\xBF\xBF",
        "\xF0\x90\x80\x80\xF4\x8F\xBF\xBF"}) {
    EXPECT_EQ(ValidUtf8Bytes(text), text.size());
  }
}

TEST(Utf8, StopsAtTheFirstBadSequence) {
  for (const std::string bad :
       {"\x80", "\xC3", "\xC3(", "\xC0\x80", "\xE0\x9F\xBF", "\xED\xA0\x80",
        "\xF4\x90\x80\x80", "\xF8\x88\x80\x80\x80"}) {
    EXPECT_EQ(ValidUtf8Bytes("ok" + bad), 2U);
  }
}

TEST(Utf8, APrefixEndsBetweenCharacters) {
  const std::string text = "a\xE2\x82\xAC";
  EXPECT_EQ(Utf8Prefix(text, 0), "");
  EXPECT_EQ(Utf8Prefix(text, 3), "a");
  EXPECT_EQ(Utf8Prefix(text, 4), text);
}

}  // namespace
}  // namespace weft::internal
