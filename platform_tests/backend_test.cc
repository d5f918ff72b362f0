#include <cstdlib>

#include "weft/test/testing.h"
#include "weft/thread.h"

namespace weft::test {
namespace {

TEST(Backend, IsTheOneThatTheSuiteWasDeclaredFor) {
  EXPECT_EQ(BackendName(), WEFT_TEST_BACKEND);
  // The configuration says so too, apart from the select() that chose it.
  if (const char* const expected = std::getenv("WEFT_EXPECTED_BACKEND")) {
    EXPECT_EQ(BackendName(), expected);
  }
}

TEST(Backend, RunsTheBodyOnAnotherOsThread) {
  EXPECT_NE(Must(Must(Spawn(OsThreadId)).Join()), OsThreadId());
}

}  // namespace
}  // namespace weft::test
