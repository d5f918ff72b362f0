// Works out a number on a named thread, and says which backend ran it.

#include <iostream>
#include <string>

#include "absl/status/statusor.h"
#include "weft/thread.h"

int main() {
  absl::StatusOr<weft::Thread<std::string>> worker = weft::Spawn(
      {.name = "worker"},
      [](int half) {
        return std::string(weft::CurrentThread().name()) + " found " +
               std::to_string(2 * half);
      },
      21);
  const absl::StatusOr<std::string> answer =
      worker.ok() ? worker->Join() : worker.status();
  if (!answer.ok()) {
    std::cerr << answer.status() << "\n";
    return 1;
  }
  std::cout << *answer << " on " << weft::BackendName() << "\n";
  return 0;
}
