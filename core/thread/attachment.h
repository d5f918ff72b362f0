// How features take part in a thread's entry and exit without the core knowing
// them. A program that uses none of them links none of them.

#ifndef WEFT_CORE_THREAD_ATTACHMENT_H_
#define WEFT_CORE_THREAD_ATTACHMENT_H_

#include <array>
#include <atomic>
#include <memory>

#include "weft/options.h"

namespace weft::internal {

// A thread enters its attachments in this order, and leaves them in reverse.
enum Layer {
  kBlocksLayer,
  kWorkerLayer,
  kContextLayer,
  kLocalsLayer,
  kHooksLayer,
  kLayerCount
};

// One feature's state on one thread, used by that thread alone.
class Attachment {
 public:
  virtual ~Attachment() = default;
  // Before on_start. Not called if the thread attached this to itself.
  virtual void Enter() {}
  // After on_exit, while still attached. Called again if that call was cut off.
  virtual void Leave() = 0;
};

// Runs on the creator of each thread, and may return null. A feature sets its
// own the first time that it is used.
using Provider = std::unique_ptr<Attachment> (*)(const Options& options);
extern std::array<std::atomic<Provider>, kLayerCount> providers;

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_ATTACHMENT_H_
