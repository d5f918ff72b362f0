// Prints the CRC-32C of files, several at a time, with progress. Ctrl-C stops
// it cleanly. With no arguments it reads its own executable.

#include <atomic>
#include <fstream>

#include "absl/crc/crc32c.h"
#include "absl/strings/str_format.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/task_group.h"

static std::atomic<int> mebibytes = 0;

static absl::Status PrintChecksum(std::stop_token stop, const char* path) {
  std::ifstream file(path, std::ios::binary);
  std::string block(1 << 20, '\0');
  absl::crc32c_t crc{0};
  for (; file; ++mebibytes) {
    if (stop.stop_requested()) return absl::CancelledError("interrupted");
    file.read(block.data(), std::ssize(block));
    crc = absl::ExtendCrc32c(crc, {block.data(), block.data() + file.gcount()});
  }
  if (!file.eof())
    return absl::UnavailableError(std::string("reading ") + path);
  absl::PrintF("%v  %s\n", crc, path);
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const auto pool = weft::ThreadPool::Create().value();
  weft::TaskGroup files(*pool);
  const auto ctrl_c = weft::OnInterrupt([&] { files.RequestStop(); }).value();
  weft::RunLoop ticker;  // The pool's workers may all be busy for long.
  const auto progress = ticker.PostEvery(absl::Milliseconds(200), [] {
    absl::FPrintF(stderr, "%d MiB read\r", mebibytes.load());
  });
  absl::Status status = ticker.Start();
  for (int i = argc > 1 ? 1 : 0; i < argc; ++i) {
    status.Update(files.Schedule(PrintChecksum, argv[i]));
  }
  status.Update(files.Join());
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.ToString());
  return status.ok() ? 0 : 1;
}
