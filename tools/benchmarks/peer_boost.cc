#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/thread/thread_only.hpp>
#include <boost/thread/tss.hpp>
#include <cstddef>
#include <utility>

#include "tools/benchmarks/peers.h"
#include "tools/benchmarks/threads.h"
#include "tools/benchmarks/values.h"
#include "weft/test/os.h"

namespace weft::race {
namespace {

struct Asio : WithoutContext {
  explicit Asio(int workers) : pool(workers) {}
  void Post(auto task) { boost::asio::post(pool, std::move(task)); }
  void RoundTrip() { PostAndWait(*this); }
  boost::asio::thread_pool pool;
};

const Entries entries([] {
  ForEachStartRow([](const Row& row, size_t depth, size_t size) {
    EnterStarts(row, "boost::thread", [=] {
      boost::thread::attributes attributes;
      attributes.set_stack_size(size);
      return boost::thread(attributes, [depth] { test::UseStack(depth); });
    });
  });
  EnterLocalReads<boost::thread_specific_ptr<int>>(
      "boost::thread_specific_ptr", [](auto& local) {
        if (int* const value = local.get()) return value;
        local.reset(new int());
        return local.get();
      });
  EnterPool<Asio>("Asio");
  EnterCountedTree<Asio>("Asio");
  EnterLoop<Asio>("Asio");
});

}  // namespace
}  // namespace weft::race
