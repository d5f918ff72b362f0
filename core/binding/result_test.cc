#include "weft/binding/result.h"

#include <exception>
#include <memory>
#include <stdexcept>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"

namespace weft::internal {
namespace {

struct Job : Result {
  std::string Label() const override { return "the job"; }
};
template <typename R>
struct JobOf final : WithValue<Job, R> {};

TEST(Result, AValueOrAStatusIsTakenAsItIs) {
  JobOf<std::unique_ptr<int>> value;
  value.Record([] { return std::make_unique<int>(7); });
  EXPECT_EQ(*value.Take().value(), 7);

  JobOf<absl::StatusOr<int>> failed;
  failed.Record([] { return absl::NotFoundError("it"); });
  EXPECT_EQ(failed.TakeFailure().status, absl::NotFoundError("it"));
}

TEST(Result, ACallThatNeverReturnedIsAborted) {
  EXPECT_EQ(JobOf<int>().Take().status(),
            absl::AbortedError("weft: the job: it ended without returning"));
}

// What discarding the result of a call that returned `status` writes.
std::string LogOf(const absl::Status& status) {
  JobOf<absl::Status> job;
  job.Record([&] { return status; });
  testing::internal::CaptureStderr();
  job.Discard();
  return testing::internal::GetCapturedStderr();
}

TEST(Result, OnlyARealFailureIsLoggedWhenDiscarded) {
  EXPECT_NE(LogOf(absl::NotFoundError("")).find("the job failed"),
            std::string::npos);
  EXPECT_EQ(LogOf(absl::CancelledError()), "");
  EXPECT_EQ(LogOf(absl::OkStatus()), "");
}

TEST(ResultDeathTest, AnExceptionIsRethrownOrTerminates) {
  JobOf<void> job;
  job.set_exception(std::make_exception_ptr(std::range_error("far")));
  EXPECT_DEATH(job.Discard(), "far");
  EXPECT_THROW(job.Take().IgnoreError(), std::range_error);
}

}  // namespace
}  // namespace weft::internal
