// Cultures: locales that follow the work, as values in the context.
//
//   absl::StatusOr<weft::Culture> german = weft::Culture::FromName("de-DE");
//   weft::ScopedCulture scope(*german);
//   ...
//   out.imbue(weft::CurrentCulture().locale());  // Here or in any child task.
//
// Flow alone never changes what printf or strtod do.

#ifndef WEFT_CORE_CULTURE_H_
#define WEFT_CORE_CULTURE_H_

#include "weft/base/standard.h"
#ifdef WEFT_HAS_CXX20

#include <locale>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "weft/backend_locale.h"
#include "weft/context.h"  // IWYU pragma: export

namespace weft {

class InstalledCulture;

// An immutable value that is cheap to copy.
class Culture {
 public:
  // The invariant culture, named "C".
  Culture() = default;

  // Takes a language, with a script and a region if wanted, in any case and in
  // either convention: "de-DE", "de_DE", "de_DE.UTF-8", "sr-Latn-RS". "C" and
  // "POSIX" are the invariant culture. Gives kInvalidArgument for a malformed
  // name or another encoding, and kNotFound if the machine lacks the locale.
  static absl::StatusOr<Culture> FromName(absl::string_view name);

  // In the form "de-DE".
  const std::string& name() const;
  const std::locale& locale() const;

  friend bool operator==(const Culture& a, const Culture& b) {
    return a.name() == b.name();
  }

 private:
  friend absl::StatusOr<InstalledCulture> InstallCulture(const Culture&);
  struct Data;

  std::shared_ptr<const Data> data_;  // Null for the invariant culture.
};

// For formatting and parsing, and for choosing translations. The two are
// independent, and each is invariant until it is bound.
Culture CurrentCulture();
Culture CurrentUiCulture();

// Each binds its culture in the context while it is alive.
class ScopedCulture {
 public:
  [[nodiscard]] explicit ScopedCulture(Culture culture);

 private:
  ContextBinding binding_;
};

class ScopedUiCulture {
 public:
  [[nodiscard]] explicit ScopedUiCulture(Culture culture);

 private:
  ContextBinding binding_;
};

// Keeps a culture installed. Destroy it on the thread that made it. It has no
// effect once that thread, or the pool task that made it, has ended.
class [[nodiscard]] InstalledCulture {
 public:
  InstalledCulture(InstalledCulture&&) = default;
  InstalledCulture& operator=(InstalledCulture other) noexcept {
    locale_.swap(other.locale_);
    return *this;
  }
  ~InstalledCulture();

 private:
  friend absl::StatusOr<InstalledCulture> InstallCulture(const Culture&);
  InstalledCulture() = default;

  std::weak_ptr<backend::ThreadLocale> locale_;
};

// Makes printf, strtod and the rest of the C library follow `culture` on the
// calling thread alone, while the result is alive. It does not flow. Gives
// kUnimplemented where the C runtime cannot do that for one thread.
absl::StatusOr<InstalledCulture> InstallCulture(
    const Culture& culture = CurrentCulture());

}  // namespace weft

#endif  // WEFT_HAS_CXX20
#endif  // WEFT_CORE_CULTURE_H_
