// Boost's futures, and Asio's timers and coroutines.

#define BOOST_THREAD_PROVIDES_EXECUTORS
#define BOOST_THREAD_PROVIDES_FUTURE
#define BOOST_THREAD_PROVIDES_FUTURE_CONTINUATION
#define BOOST_THREAD_PROVIDES_FUTURE_WHEN_ALL_WHEN_ANY
#define BOOST_THREAD_USES_MOVE

// Boost 1.74 has a misspelt name in a template that nothing instantiates.
#pragma GCC diagnostic ignored "-Wtemplate-body"

#include <utility>
// Asio 1.74 needs that one first.
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/thread/executors/basic_thread_pool.hpp>
#include <boost/thread/future.hpp>
#include <chrono>
#include <exception>
#include <thread>
#include <vector>

#include "tools/benchmarks/compose.h"
#include "tools/benchmarks/race.h"

namespace weft::race {
namespace {

namespace asio = boost::asio;

// With the hint, what its own thread posts needs no lock.
struct Context {
  explicit Context(int /*workers*/) {}
  ~Context() { context.stop(); }

  asio::io_context context{1};
  asio::executor_work_guard<asio::io_context::executor_type> guard{
      context.get_executor()};
  std::jthread thread{[this] { context.run(); }};
};

struct Timers : Context {
  using Handle = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>,
                                            asio::io_context::executor_type>;
  using Context::Context;

  Handle Add(std::chrono::nanoseconds delay, auto f) {
    Handle timer(context.get_executor(), delay);
    timer.async_wait([f](const boost::system::error_code& error) {
      if (!error) f();
    });
    return timer;
  }
  static void Cancel(Handle& timer) { timer.cancel(); }
  void Settle() {
    Tally tally(1);
    asio::post(context, [&] { tally.Count(); });
    tally.Wait();
  }
};

struct Contexts : Context {
  explicit Contexts(int workers) : Context(workers), other(workers) {}
  Context other;
};

using Executor = asio::io_context::executor_type;
template <typename T>
using Awaitable = asio::awaitable<T, Executor>;
constexpr asio::use_awaitable_t<Executor> kAwait;

Awaitable<int> One() { co_return 1; }

Awaitable<void> Hops(Contexts& contexts, int count, Hop hop) {
  for (int i = 0; i < count; ++i) {
    if (hop == Hop::kCall) {
      int one = co_await One();
      benchmark::DoNotOptimize(one);
    } else {
      // The handler goes by way of the other context, and comes back to ours.
      Context& via = hop == Hop::kOtherPool ? contexts.other : contexts;
      co_await asio::post(via.context, kAwait);
    }
  }
}

const Entries entries([] {
  using Pool = boost::basic_thread_pool;
  EnterChains<Pool>("Boost", [](Pool& pool, int links) {
    boost::future<int> last = boost::async(pool, [] { return 0; });
    for (int i = 0; i < links; ++i) {
      last = last.then(pool, [](boost::future<int> n) { return n.get() + 1; });
    }
    return last.get();
  });
  EnterGathers<Pool>("Boost", [](Pool& pool, int count) {
    std::vector<boost::future<int>> futures(count);
    for (int i = 0; i < count; ++i) {
      futures[i] = boost::async(pool, [i] { return i; });
    }
    return boost::when_all(futures.begin(), futures.end()).get().back().get();
  });

  EnterTimers<Timers>("Asio");
  EnterHops<Contexts>("Asio", [](Contexts& contexts, int count, Hop hop) {
    const int at_once = hop == Hop::kManyAtOnce ? kCoroutinesAtOnce : 1;
    Tally tally(at_once);
    for (int i = 0; i < at_once; ++i) {
      asio::co_spawn(contexts.context.get_executor(),
                     Hops(contexts, count / at_once, hop),
                     [&](const std::exception_ptr&) { tally.Count(); });
    }
    tally.Wait();
  });
});

}  // namespace
}  // namespace weft::race
