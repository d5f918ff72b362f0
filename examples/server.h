// The server of server.cc, for its main and for its test.

#ifndef WEFT_EXAMPLES_SERVER_H_
#define WEFT_EXAMPLES_SERVER_H_

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "examples/loopback.h"

// Serves until the process is interrupted. Each request has `patience` to end
// in.
absl::Status Serve(const Socket& socket, absl::Duration patience);

#endif  // WEFT_EXAMPLES_SERVER_H_
