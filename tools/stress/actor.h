#ifndef WEFT_TOOLS_STRESS_ACTOR_H_
#define WEFT_TOOLS_STRESS_ACTOR_H_

#include <cstdint>
#include <memory>
#include <random>
#include <vector>

#include "tools/stress/ledger.h"
#include "weft/context.h"
#include "weft/synchronization_context.h"
#include "weft/thread.h"
#include "weft/thread_hook.h"
#include "weft/thread_local.h"
#include "weft/thread_pool.h"

namespace weft::stress {

// What all actors use at once.
struct Commons {
  ThreadLocal<std::shared_ptr<void>> local;
  RunLoop loop;
  std::unique_ptr<ThreadPool> pool;
};

// Does one random public operation after another, and checks each answer.
class Actor {
 public:
  Actor(Commons& commons, uint64_t seed) : commons_(commons), random_(seed) {}

  void Step();

 private:
  int Pick(int count) { return static_cast<int>(random_() % count); }
  Options RandomOptions();
  auto RandomBody(Capture capture, bool may_linger);

  void Start();
  void EndOne();
  void StartDetached();
  void StartWithFaults();
  void UseCompat();
  void UseGroup();
  void ChangeHook();
  void ChangeBinding();
  void KillThreadLocal();
  void UseSharedPool();
  void UseOwnPool();
  void UseLoop();
  void Inspect();
  void Fork();

  Commons& commons_;
  std::mt19937_64 random_;
  Registration hook_;
  ContextBinding binding_;
  std::vector<Thread<>> threads_;
};

}  // namespace weft::stress

#endif  // WEFT_TOOLS_STRESS_ACTOR_H_
