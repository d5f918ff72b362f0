#include <locale.h>

#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

#include <cerrno>
#include <locale>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "weft/backend_locale.h"

namespace weft::backend {
namespace {

class PosixLocale final : public ThreadLocale {
 public:
  explicit PosixLocale(locale_t locale) : locale_(locale) {}
  ~PosixLocale() override { freelocale(locale_); }

  void Install() override { previous_ = uselocale(locale_); }
  void Uninstall() override { uselocale(previous_); }

 private:
  const locale_t locale_;
  locale_t previous_ = LC_GLOBAL_LOCALE;
};

// glibc names a script by a modifier, and leaves out a language's usual one.
[[maybe_unused]] const char* ModifierFor(const std::string& script) {
  if (script == "Latn") return "@latin";
  if (script == "Cyrl") return "@cyrillic";
  if (script == "Deva") return "@devanagari";
  return nullptr;
}

[[maybe_unused]] bool IsUsualScript(const LocaleName& name) {
  if (name.script.empty()) return true;
  if (name.language == "zh") {
    return name.script ==
           (name.region == "CN" || name.region == "SG" ? "Hans" : "Hant");
  }
  return name.language == "sr" ? name.script == "Cyrl"
                               : name.language == "uz" && name.script == "Latn";
}

absl::StatusOr<std::string> FindName(const LocaleName& name) {
  if (name.tag.empty()) return "C";
#if defined(__linux__) && !defined(__GLIBC__)
  // It would accept any name, and then format as "C".
  return absl::NotFoundError("musl has no locale but C");
#else
  const char* const modifier =
      IsUsualScript(name) ? "" : ModifierFor(name.script);
  if (modifier == nullptr) {
    return absl::NotFoundError("no locale is named for that script");
  }
  std::string posix =
      absl::StrCat(name.language, name.region.empty() ? "" : "_", name.region,
                   ".UTF-8", modifier);
  const locale_t locale = newlocale(LC_ALL_MASK, posix.c_str(), nullptr);
  if (locale == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("newlocale: ", posix, " is not installed"));
  }
  freelocale(locale);
  return posix;
#endif
}

}  // namespace

absl::StatusOr<std::locale> LoadLocale(const LocaleName& name) {
  const absl::StatusOr<std::string> posix = FindName(name);
  if (!posix.ok()) return posix.status();
  return std::locale(*posix);
}

absl::StatusOr<std::unique_ptr<ThreadLocale>> MakeThreadLocale(
    const LocaleName& name) {
  const absl::StatusOr<std::string> posix = FindName(name);
  if (!posix.ok()) return posix.status();
  const locale_t locale = newlocale(LC_ALL_MASK, posix->c_str(), nullptr);
  if (locale == nullptr) return absl::ErrnoToStatus(errno, "newlocale");
  return std::make_unique<PosixLocale>(locale);
}

}  // namespace weft::backend
