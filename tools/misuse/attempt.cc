#include "tools/misuse/attempt.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weft::misuse {
namespace {

class MisuseTest : public testing::Test {
 public:
  explicit MisuseTest(const Attempt& attempt) : attempt_(attempt) {}

  void TestBody() override {
    ASSERT_STRNE(attempt_.expected_error, "")
        << "The first line must be `// error: <text>`.";
    ASSERT_TRUE(attempt_.control.succeeded)
        << "The file must compile with -DWEFT_CONTROL:\n"
        << attempt_.control.errors;
    ASSERT_FALSE(attempt_.misuse.succeeded) << "The misuse compiled.";
    EXPECT_THAT(attempt_.misuse.errors,
                testing::HasSubstr(attempt_.expected_error));
  }

 private:
  const Attempt attempt_;
};

}  // namespace

bool AddTest(const Attempt& attempt) {
  testing::RegisterTest("Misuse", attempt.name, nullptr, nullptr, __FILE__,
                        __LINE__,
                        [attempt] { return new MisuseTest(attempt); });
  return true;
}

}  // namespace weft::misuse
