// A desktop app in miniature. A coroutine on the UI's loop hands work to a
// pool, shows progress on a timer, and gets the result back on the loop. The
// user opens a small picture, then a huge one, and closes the window in the
// middle of that.

#include <atomic>
#include <functional>
#include <string>
#include <utility>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "weft/future.h"
#include "weft/run_loop.h"
#include "weft/stop.h"
#include "weft/thread_pool.h"

namespace {

// On the pool. The sleep stands for the work of one row.
absl::StatusOr<std::string> Decode(int rows, std::atomic<int>& rows_done) {
  for (; rows_done < rows; ++rows_done) {
    const absl::Status status = weft::SleepFor(absl::Milliseconds(2));
    if (!status.ok()) return status;
  }
  return absl::StrCat("a picture of ", rows, " rows");
}

// Only the UI's thread may use it.
class Window {
 public:
  Window(weft::RunLoop& ui, weft::ThreadPool& pool) : ui_(ui), pool_(pool) {}

  // The tasks use this coroutine's locals. That is safe, since its frame lasts
  // until what it is awaiting has ended.
  weft::Future<absl::Status> Open(int rows) {
    std::atomic<int> rows_done = 0;
    auto progress = ui_.PostEvery(absl::Milliseconds(20), [&] {
      Show(absl::StrCat(rows_done.load(), " of ", rows, " rows"));
    });
    if (!progress.ok()) co_return progress.status();

    auto decoding = pool_.Submit(Decode, rows, std::ref(rows_done));
    const absl::StatusOr<std::string> picture = co_await std::move(decoding);
    progress->RequestStop();  // No tick is running, as we are on their thread.
    if (picture.ok()) Show(*picture);
    co_return picture.status();
  }

 private:
  void Show(const std::string& text) {
    ABSL_CHECK(weft::SynchronizationContext::Current() == &ui_);
    absl::PrintF("%s\n", text);
  }

  weft::RunLoop& ui_;
  weft::ThreadPool& pool_;
};

weft::Future<absl::Status> ActAsTheUser(weft::RunLoop& ui, Window& window) {
  absl::Status status = co_await weft::ResumeOn(ui);
  status.Update(co_await window.Open(50));

  weft::Future<absl::Status> huge = window.Open(1'000'000);
  status.Update(co_await weft::Delay(absl::Milliseconds(50)));
  // Closing the window: stop its work, wait for that, and quit.
  huge.RequestStop();
  const absl::Status cut_short = co_await std::move(huge);
  ABSL_CHECK(absl::IsCancelled(cut_short));
  ui.Stop();
  co_return status;
}

}  // namespace

int main() {
  const auto pool = weft::ThreadPool::Create();
  ABSL_CHECK_OK(pool.status());
  weft::RunLoop ui;
  Window window(ui, **pool);
  weft::Future<absl::Status> user = ActAsTheUser(ui, window);
  ABSL_CHECK_OK(ui.Run());
  ABSL_CHECK_OK(user.Get());
  return 0;
}
