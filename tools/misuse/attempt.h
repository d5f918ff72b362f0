// What the compiler made of one file of misuse. attempt.sh writes a source file
// that passes this to AddTest.

#ifndef WEFT_TOOLS_MISUSE_ATTEMPT_H_
#define WEFT_TOOLS_MISUSE_ATTEMPT_H_

namespace weft::misuse {

struct Compilation {
  bool succeeded;
  const char* errors;
};

struct Attempt {
  const char* name;
  const char* expected_error;
  Compilation misuse;
  Compilation control;  // With WEFT_CONTROL defined.
};

// Adds a test case that judges `attempt`. Returns a value so that it can
// initialize a global.
bool AddTest(const Attempt& attempt);

}  // namespace weft::misuse

#endif  // WEFT_TOOLS_MISUSE_ATTEMPT_H_
