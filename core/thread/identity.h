// Who a thread is.

#ifndef WEFT_CORE_THREAD_IDENTITY_H_
#define WEFT_CORE_THREAD_IDENTITY_H_

#include <cstdint>
#include <source_location>
#include <string>

#include "absl/status/status.h"
#include "weft/base/copy_mark.h"

namespace weft::internal {

// Any thread may call any member. None takes the thread's lock, which a thread
// that was killed may still hold.
class Identity {
 public:
  Identity();

  uint64_t id() const { return id_; }
  std::source_location spawned_at() const { return spawned_at_; }
  std::string name() const;

  // Only before the thread has been started.
  void Describe(std::string name, std::source_location spawned_at);
  // Under the thread's lock, which is also enough to read `locked_name`.
  void Rename(std::string name);
  const std::string& locked_name() const { return name_; }

  // `thread 7 "name"`.
  std::string Label() const;
  // Puts `weft: thread 7 "name": ` before a failure's message.
  absl::Status Annotate(const absl::Status& status) const;

  // Ends the process if another copy of weft made this thread.
  void CheckCopy() const;

 private:
  const uint64_t id_;
  const CopyMark copy_;
  std::source_location spawned_at_;
  std::string name_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_IDENTITY_H_
