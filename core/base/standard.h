// Defines WEFT_HAS_CXX20, or gives the one error that a forgotten flag should.
// Public headers skip their contents without it, so that nothing buries that.

#ifndef WEFT_CORE_BASE_STANDARD_H_
#define WEFT_CORE_BASE_STANDARD_H_

#if __cplusplus >= 202002L || (defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#include <version>
#ifdef __cpp_lib_jthread
#define WEFT_HAS_CXX20 1
#else
#error \
    "weft needs std::stop_token: with libc++ 18 or 19, or Xcode 16, build with -fexperimental-library; older ones lack it"
#endif
#else
#error \
    "weft needs C++20: build with --cxxopt=-std=c++20 (MSVC: --cxxopt=/std:c++20)"
#endif

#endif  // WEFT_CORE_BASE_STANDARD_H_
