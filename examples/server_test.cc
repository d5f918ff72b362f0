// A client of the server, in the same process so that it can interrupt it.

#include "examples/server.h"

#include <string>

#include "absl/strings/match.h"
#include "absl/time/time.h"
#include "examples/loopback.h"
#include "gtest/gtest.h"
#include "weft/test/os.h"
#include "weft/thread.h"

namespace {

TEST(Server, AnswersRetriesTimesOutCancelsAndShutsDown) {
  const Socket socket;
  const Socket client;
  testing::internal::CaptureStdout();
  auto server = weft::Spawn([&] { return Serve(socket, absl::Seconds(3)); });
  const auto ask = [&](const char* text) {
    client.Send(socket.port(), text);
    return client.Receive().text;
  };

  EXPECT_EQ(ask("a warp"), "a 12 hits");
  EXPECT_EQ(ask("b flaky"), "b 15 hits");
  client.Send(socket.port(), "c slow");
  client.Send(socket.port(), "d slow");
  EXPECT_EQ(ask("d cancel"), "d CANCELLED");
  EXPECT_EQ(ask("admin dump"), "admin dumped");
  EXPECT_EQ(client.Receive().text, "c DEADLINE_EXCEEDED");

  client.Send(socket.port(), "e slow");
  EXPECT_EQ(ask("f x"), "f 3 hits");
  weft::test::OsInterrupt();
  EXPECT_TRUE(server->WaitFor(absl::Seconds(1)));
  EXPECT_EQ(client.Receive().text, "e CANCELLED");
  EXPECT_EQ(server->Join(), absl::OkStatus());

  const std::string log = testing::internal::GetCapturedStdout();
  for (const char* line :
       {"[a] searching", "[b] will try again", "[c] DEADLINE", "[-] forgot",
        R"("request" = "c")", "waiting in SleepFor"}) {
    EXPECT_TRUE(absl::StrContains(log, line)) << line << " in\n" << log;
  }
  EXPECT_FALSE(absl::StrContains(log, "[-] searching"));
}

}  // namespace
