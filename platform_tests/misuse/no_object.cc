// error: weft: a member function needs its object

#include "weft/thread.h"

void Use() {
  struct Server {
    void Run() {}
  };
#ifdef WEFT_CONTROL
  weft::Spawn(&Server::Run, Server()).IgnoreError();
#else
  weft::Spawn(&Server::Run).IgnoreError();
#endif
}
