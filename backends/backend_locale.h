// The seam's facility for cultures. A backend needs it only if programs use
// them.

#ifndef WEFT_BACKENDS_BACKEND_LOCALE_H_
#define WEFT_BACKENDS_BACKEND_LOCALE_H_

#include <locale>
#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace weft::backend {

// A well-formed name such as "de-DE" or "sr-Latn-RS", and its parts. Only the
// language is always there. All are empty for the "C" locale.
struct LocaleName {
  std::string tag;
  std::string language;
  std::string script;
  std::string region;
};

// Returns kNotFound if the machine lacks the locale.
absl::StatusOr<std::locale> LoadLocale(const LocaleName& name);

// A C locale for the thread that makes it, and for no other.
class ThreadLocale {
 public:
  virtual ~ThreadLocale() = default;
  // The calls alternate. Uninstall puts back what Install found.
  virtual void Install() = 0;
  virtual void Uninstall() = 0;
};

// Returns kUnimplemented if the runtime has only a process-wide locale.
absl::StatusOr<std::unique_ptr<ThreadLocale>> MakeThreadLocale(
    const LocaleName& name);

}  // namespace weft::backend

#endif  // WEFT_BACKENDS_BACKEND_LOCALE_H_
