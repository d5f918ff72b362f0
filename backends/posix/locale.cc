#include <locale.h>

#if __has_include(<xlocale.h>)
#include <xlocale.h>
#endif

#include <locale>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "absl/debugging/leak_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "weft/backend_locale.h"
#include "weft/shared/fork_safe.h"

namespace weft::backend {
namespace {

// musl would accept any name, and then format as "C".
#if defined(__linux__) && !defined(__GLIBC__)
constexpr bool kHasLocales = false;
#else
constexpr bool kHasLocales = true;
#endif

class PosixLocale final : public ThreadLocale {
 public:
  explicit PosixLocale(locale_t locale) : locale_(locale) {}

  void Install() override { previous_ = uselocale(locale_); }
  void Uninstall() override { uselocale(previous_); }

 private:
  const locale_t locale_;
  locale_t previous_ = LC_GLOBAL_LOCALE;
};

// glibc names a script by a modifier, and leaves out a language's usual one.
const char* ModifierFor(const std::string& script) {
  if (script == "Latn") return "@latin";
  if (script == "Cyrl") return "@cyrillic";
  if (script == "Deva") return "@devanagari";
  return nullptr;
}

bool IsUsualScript(const LocaleName& name) {
  if (name.script.empty()) return true;
  if (name.language == "zh") {
    return name.script ==
           (name.region == "CN" || name.region == "SG" ? "Hans" : "Hant");
  }
  return name.language == "sr" ? name.script == "Cyrl"
                               : name.language == "uz" && name.script == "Latn";
}

absl::StatusOr<std::string> PosixName(const LocaleName& name) {
  if (name.tag.empty()) return "C";
  if (!kHasLocales) return absl::NotFoundError("musl has no locale but C");
  const char* const modifier =
      IsUsualScript(name) ? "" : ModifierFor(name.script);
  if (modifier == nullptr) {
    return absl::NotFoundError("no locale is named for that script");
  }
  return absl::StrCat(name.language, name.region.empty() ? "" : "_",
                      name.region, ".UTF-8", modifier);
}

struct Loaded {
  locale_t c;
  std::locale cxx;
};

// Each locale is loaded once and kept. Loading is slow, and with LOCPATH set
// glibc leaks a copy of that every time.
struct Locales {
  std::map<std::string, Loaded> locales;
};
using Library = internal::ForkSafe<Locales>;

absl::StatusOr<Loaded> Load(const LocaleName& name) {
  const absl::StatusOr<std::string> posix = PosixName(name);
  if (!posix.ok()) return posix.status();
  Library& library = Library::Get();
  const std::lock_guard lock(library.mutex);
  if (const auto found = library.locales.find(*posix);
      found != library.locales.end()) {
    return found->second;
  }
  const absl::LeakCheckDisabler glibc_leaks_locpath;
  // First, since std::locale can only throw.
  const locale_t locale = newlocale(LC_ALL_MASK, posix->c_str(), nullptr);
  if (locale == nullptr) {
    return absl::NotFoundError(
        absl::StrCat("newlocale: ", *posix, " is not installed"));
  }
  return library.locales[*posix] = {locale, std::locale(*posix)};
}

}  // namespace

absl::StatusOr<std::locale> LoadLocale(const LocaleName& name) {
  const absl::StatusOr<Loaded> loaded = Load(name);
  if (!loaded.ok()) return loaded.status();
  return loaded->cxx;
}

absl::StatusOr<std::unique_ptr<ThreadLocale>> MakeThreadLocale(
    const LocaleName& name) {
  const absl::StatusOr<Loaded> loaded = Load(name);
  if (!loaded.ok()) return loaded.status();
  return std::make_unique<PosixLocale>(loaded->c);
}

}  // namespace weft::backend
