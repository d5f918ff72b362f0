// BindContext carries a context through an executor that knows nothing of weft.

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <string>

#include "absl/strings/str_format.h"
#include "weft/context.h"

int main() {
  static constinit const weft::ContextLocal<std::string> request_id;
  std::string seen;
  const auto note = [&seen] {
    seen += request_id.Get() != nullptr ? *request_id.Get() + " " : "none ";
  };

  boost::asio::thread_pool executor(1);
  boost::asio::steady_timer timer(executor, std::chrono::milliseconds(1));
  {
    const auto bound = request_id.Bind("r-17");
    boost::asio::post(executor, weft::BindContext(note));
    boost::asio::post(executor, note);
    timer.async_wait(weft::BindContext(
        [&](boost::system::error_code /*error*/) { note(); }));
  }
  executor.join();

  absl::PrintF("The handlers saw: %s\n", seen);
  return seen == "r-17 none r-17 " ? 0 : 1;
}
