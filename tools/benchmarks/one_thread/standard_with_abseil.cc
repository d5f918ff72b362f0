// What a program pays anyway if it has Abseil's errors and logging.

#include <thread>

#include "absl/log/absl_log.h"
#include "absl/status/statusor.h"

int main() {
  absl::StatusOr<int> result;
  std::thread([&result] { result = 0; }).join();
  ABSL_LOG_IF(ERROR, !result.ok()) << result.status();
  return result.value_or(1);
}
