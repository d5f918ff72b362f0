// Prints the CRC-32C of files, several at a time, with progress. Ctrl-C stops
// it cleanly. With no arguments it reads its own executable.

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/crc/crc32c.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "weft/thread_pool.h"

namespace {

// A signal handler may do little more than set a flag, so main passes it on.
std::atomic<bool> is_interrupted = false;
std::atomic<int64_t> bytes_read = 0;

absl::StatusOr<uint32_t> Checksum(std::stop_token stop,
                                  const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 20, '\0');
  absl::crc32c_t crc{0};
  while (file) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    file.read(block.data(), std::ssize(block));
    crc = absl::ExtendCrc32c(
        crc, {block.data(), static_cast<size_t>(file.gcount())});
    bytes_read += file.gcount();
  }
  if (!file.eof()) return absl::UnavailableError("cannot be read");
  return static_cast<uint32_t>(crc);
}

absl::Status PrintChecksums(const std::vector<std::string>& paths) {
  const auto pool = weft::ThreadPool::Create(
      {.thread_options = {.name = "crc", .block_signals = true}});
  if (!pool.ok()) return pool.status();
  std::vector<weft::Future<absl::StatusOr<uint32_t>>> sums;
  for (const std::string& path : paths) {
    auto sum = (*pool)->Submit(Checksum, path);
    if (!sum.ok()) return sum.status();
    sums.push_back(*std::move(sum));
  }

  while (!(*pool)->WaitFor(absl::Milliseconds(200))) {
    if (is_interrupted) (*pool)->RequestStop();
    absl::FPrintF(stderr, "%d MiB read, %d files waiting\r", bytes_read >> 20,
                  (*pool)->queued());
  }

  absl::Status first_failure;
  for (size_t i = 0; i < paths.size(); ++i) {
    const absl::StatusOr<uint32_t> sum = sums[i].Get();
    absl::PrintF(
        "%s  %s\n",
        sum.ok() ? absl::StrFormat("%08x", *sum) : sum.status().ToString(),
        paths[i]);
    first_failure.Update(sum.status());
  }
  return first_failure;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGINT, [](int) { is_interrupted = true; });
  return PrintChecksums({argv + (argc > 1 ? 1 : 0), argv + argc}).ok() ? 0 : 1;
}
