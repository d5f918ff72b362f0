#include "gtest/gtest.h"

int main(int argc, char** argv) {
  // A process that has threads cannot safely go on from a plain fork.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
