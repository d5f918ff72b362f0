#include "weft/thread/spin.h"

#include <thread>

#include "absl/functional/function_ref.h"
#include "weft/seam/threads.h"
#include "weft/shared/processor.h"

namespace weft::internal {
namespace {

struct RealMachine {
  static auto Now() { return SpinPolicy::Clock::now(); }
  static void Relax() { CpuRelax(); }
  static void GiveWay() { std::this_thread::yield(); }
};

}  // namespace

bool SpinUntil(absl::FunctionRef<bool()> done) {
  static constinit thread_local SpinPolicy policy;
  RealMachine machine;
  return done() || (backend::MaySpin() && policy.SpinUntil(machine, done));
}

}  // namespace weft::internal
