// Linking this puts a fault injector between the core and the real backend.

#ifndef WEFT_PLATFORM_TESTS_SUPPORT_FAULTS_H_
#define WEFT_PLATFORM_TESTS_SUPPORT_FAULTS_H_

namespace weft::test {

// Lets `count` of the caller's seam calls through, and fails the one after with
// kResourceExhausted and "injected". Negative turns that off. One thread at a
// time may use it.
void FailSeamCallAfter(int count);

// The name of the call that has failed since then, or null.
const char* FailedSeamCall();

}  // namespace weft::test

#endif  // WEFT_PLATFORM_TESTS_SUPPORT_FAULTS_H_
