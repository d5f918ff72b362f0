// Optional: waking on time, where the OS would rather save power by waking
// late. By default it does nothing.

#ifndef WEFT_BACKENDS_SEAM_TIMER_SLACK_H_
#define WEFT_BACKENDS_SEAM_TIMER_SLACK_H_

namespace weft::backend {

// For the caller's timed waits. It must not affect the rest of the process.
void RemoveTimerSlack();

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_SEAM_TIMER_SLACK_H_
