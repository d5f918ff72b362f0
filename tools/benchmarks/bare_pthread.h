#ifndef WEFT_TOOLS_BENCHMARKS_BARE_PTHREAD_H_
#define WEFT_TOOLS_BENCHMARKS_BARE_PTHREAD_H_

#include <pthread.h>

#include <cstddef>

#include "absl/log/absl_check.h"

namespace weft::race {

// Allocates nothing, so `body` must outlive the thread.
class BarePthread {
 public:
  // `configure` may change the attributes.
  template <typename Body>
  BarePthread(size_t stack_size, const Body& body,
              void (*configure)(pthread_attr_t&) = nullptr) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    if (configure != nullptr) configure(attributes);
    const auto entry = [](void* argument) -> void* {
      (*static_cast<const Body*>(argument))();
      return nullptr;
    };
    ABSL_CHECK_EQ(
        0, pthread_create(&id_, &attributes, entry, const_cast<Body*>(&body)));
    pthread_attr_destroy(&attributes);
  }

  pthread_t id() const { return id_; }
  void join() const { pthread_join(id_, nullptr); }

 private:
  pthread_t id_;
};

}  // namespace weft::race

#endif  // WEFT_TOOLS_BENCHMARKS_BARE_PTHREAD_H_
