// Defines WEFT_HAS_CXX20, or gives the one error that a forgotten flag should.
// Public headers skip their contents without it, so that nothing buries that.

#ifndef WEFT_CORE_BASE_STANDARD_H_
#define WEFT_CORE_BASE_STANDARD_H_

#if __cplusplus >= 202002L || (defined(_MSVC_LANG) && _MSVC_LANG >= 202002L)
#define WEFT_HAS_CXX20 1
#else
#error \
    "weft needs C++20: build with --cxxopt=-std=c++20 (MSVC: --cxxopt=/std:c++20)"
#endif

#endif  // WEFT_CORE_BASE_STANDARD_H_
