// A host that exports its symbols, and a plug-in that does not hide weft's.
// The loader then binds both to the host's copy.

#include "weft/context.h"
#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_local.h"

// Both modules define every symbol, and that is the point.
extern "C" const char* __asan_default_options() {
  return "detect_odr_violation=0";
}

namespace weft::test {
namespace {

template <typename Function>
Function* Find(const char* name) {
  void* const library =
      OpenLibrary(testing::internal::GetArgvs().front(), "open_plugin");
  ABSL_CHECK(library != nullptr);
  return reinterpret_cast<Function*>(FindSymbol(library, name));
}

TEST(OneCopy, ValuesCrossBetweenAHostAndItsPlugin) {
  ThreadLocal<int> local;
  local.Get() = 7;
  EXPECT_EQ(Find<int(ThreadLocal<int>&)>("CallGet")(local), 7);

  static constinit const ContextLocal<int> key;
  const auto bound = key.Bind(8);
  EXPECT_EQ(Find<int(const ContextLocal<int>&)>("CallGetInContext")(key), 8);

  auto thread = Must(Spawn([] { return 9; }));
  EXPECT_EQ(Find<int(Thread<int>&)>("CallJoin")(thread), 9);
}

}  // namespace
}  // namespace weft::test
