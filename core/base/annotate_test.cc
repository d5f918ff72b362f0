#include "weft/base/annotate.h"

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "gtest/gtest.h"

namespace weft::internal {
namespace {

TEST(Annotate, AddsToTheMessageAndKeepsTheRest) {
  absl::Status status = absl::NotFoundError("gone");
  absl::Status expected = absl::NotFoundError("file: gone");
  status.SetPayload("key", absl::Cord("detail"));
  expected.SetPayload("key", absl::Cord("detail"));
  EXPECT_EQ(Annotate("file", status), expected);
  EXPECT_TRUE(Annotate("file", absl::OkStatus()).ok());
}

}  // namespace
}  // namespace weft::internal
