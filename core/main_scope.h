// Lets threads keep the process alive.
//
//   int main() {
//     weft::MainScope scope;
//     return weft::SpawnDetached({.foreground = true}, SaveAll).ok() ? 0 : 1;
//   }

#ifndef WEFT_CORE_MAIN_SCOPE_H_
#define WEFT_CORE_MAIN_SCOPE_H_

namespace weft {

// Put one at the top of main. While it is alive threads may be foreground.
//
// Its destructor waits until every other foreground thread has run its last
// instruction, those that are started meanwhile included. They therefore end
// before any static is destroyed. It asks none of them to stop. Background
// threads never hold the process, and exit() waits for nobody. If there are
// several, the last to end does the waiting.
class MainScope {
 public:
  [[nodiscard]] MainScope();
  MainScope(const MainScope&) = delete;
  MainScope& operator=(const MainScope&) = delete;
  ~MainScope();
};

}  // namespace weft

#endif  // WEFT_CORE_MAIN_SCOPE_H_
