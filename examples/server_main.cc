#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "examples/loopback.h"
#include "examples/server.h"

int main(int argc, char** argv) {
  int port = 0;
  if (argc > 1 && (!absl::SimpleAtoi(argv[1], &port) || port >> 16 != 0)) {
    absl::FPrintF(stderr, "usage: server [PORT]\n");
    return 2;
  }
  const Socket socket(port);
  absl::FPrintF(stderr, "Listening on UDP port %d\n", socket.port());
  const absl::Status status = Serve(socket, absl::Seconds(2));
  absl::FPrintF(stderr, "Shut down: %s\n", status.ToString());
  return status.ok() ? 0 : 1;
}
