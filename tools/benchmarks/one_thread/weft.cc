#include "weft/thread.h"

int main() {
  auto thread = weft::Spawn([] { return 0; });
  return thread.ok() ? thread->Join().value_or(1) : 1;
}
