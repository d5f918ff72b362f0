#include <source_location>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "weft/diagnostics.h"

namespace weft {
namespace {

ThreadReport Thread(int id, const std::string& wait) {
  ThreadReport thread;
  thread.id = id;
  thread.os_id = 100 + id;
  thread.name = absl::StrCat("t", id);
  thread.cpu_time = absl::Milliseconds(2);
  thread.wait = wait;
  thread.stack = {{0x10, "Inner()"}, {0x20, ""}, {0x20, ""}};
  return thread;
}

TEST(ThreadDump, GroupsThreadsWithOneStackAndKeepsWhatDiffers) {
  ThreadDump dump;
  dump.threads.push_back(Thread(1, "Join"));
  dump.threads[0].awaited_thread = 2;
  dump.threads[0].context.emplace("request", "r\nthread 9");
  for (int id = 2; id < 3002; ++id) dump.threads.push_back(Thread(id, "idle"));
  dump.threads.push_back(Thread(3002, ""));
  dump.threads.back().stack.clear();
  dump.pools.push_back({"io", {}, 0, 3, 2, 1, 40});

  std::string expected = R"(pool "io": size 3, 2 running, 1 queued, 40 done

thread 1 "t1" (OS id 101, 2 ms of CPU)
  waiting in Join for thread 2 "t2"
  "request" = "r\nthread 9"
)";
  for (int id = 2; id < 10; ++id) {
    absl::StrAppend(&expected, "thread ", id, " \"t", id, "\" (OS id ",
                    100 + id, ", 2 ms of CPU)\n");
  }
  EXPECT_EQ(absl::StrCat(dump), expected + R"(and 2992 more
  idle
  all 3001 are at
    0x000000000010 Inner()
    0x000000000020 ? (2 times)

thread 3002 "t3002" (OS id 3102, 2 ms of CPU)
    (no stack)
)");
}

TEST(ThreadDump, KeepsTextAsTextInJson) {
  ThreadDump dump;
  dump.threads.push_back(Thread(1, "Get"));
  dump.threads[0].name = "\"}";
  dump.threads[0].task = std::source_location();
  dump.threads[0].context.emplace("n", "12");
  dump.threads[0].stack.resize(1);
  dump.loops.push_back({"ui", {}, 1, 1, 0, 2, 3});
  EXPECT_EQ(
      dump.ToJson(),
      R"j({"threads":[{"id":1,"os_id":101,"name":"\"}","cpu_time_us":2000,)j"
      R"j("spawned_at":{"file":"","line":0},"task":{"file":"","line":0},"wait":"Get",)j"
      R"j("awaited_thread":0,"awaited_task":null,"context":[{"label":"n","value":"12"}],)j"
      R"j("stack":[{"address":"0x10","symbol":"Inner()"}]}],"pools":[],)j"
      R"j("loops":[{"name":"ui","created_at":{"file":"","line":0},"thread":1,"size":1,)j"
      R"j("running":0,"queued":2,"done":3}]})j");
}

}  // namespace
}  // namespace weft
