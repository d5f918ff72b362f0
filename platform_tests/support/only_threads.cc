#include "weft/thread.h"

int main() {
  return weft::Spawn([] {}).ok() ? 0 : 1;
}
