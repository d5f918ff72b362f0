#include <locale.h>

#include <iterator>
#include <locale>
#include <memory>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "weft/backend_locale.h"
#include "weft/backends/win32/flavour.h"

namespace weft::backend {
namespace {

// A tag is ASCII.
std::wstring Widen(const std::string& tag) { return {tag.begin(), tag.end()}; }

// Names are wide, since a narrow one is read in the code page of the moment.
class CrtLocale final : public ThreadLocale {
 public:
  explicit CrtLocale(const LocaleName& name)
      : name_(name.tag.empty() ? L"C" : Widen(name.tag)) {}

  // Returns false, with nothing changed, if the runtime cannot do it.
  bool TryInstall() {
    // Where this fails, setlocale would change every thread.
    previous_mode_ = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    if (previous_mode_ == -1) return false;
    previous_name_ = _wsetlocale(LC_ALL, nullptr);
    // A program that chose UTF-8 has its paths read that way, and still must.
    const bool is_utf8 = ___lc_codepage_func() == CP_UTF8 && name_ != L"C";
    const std::wstring name = is_utf8 ? name_ + L".UTF-8" : name_;
    if (_wsetlocale(LC_ALL, name.c_str()) != nullptr) return true;
    _configthreadlocale(previous_mode_);
    return false;
  }

  void Install() override { TryInstall(); }

  void Uninstall() override {
    // At a thread's exit the runtime may have forgotten the mode already.
    _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    _wsetlocale(LC_ALL, previous_name_.c_str());
    _configthreadlocale(previous_mode_);
  }

 private:
  const std::wstring name_;
  std::wstring previous_name_;
  int previous_mode_ = 0;
};

#ifdef __GLIBCXX__
// libstdc++ for Windows has no named locales, so numbers come from the OS.
template <typename Char>
class Numbers final : public std::numpunct<Char> {
 public:
  explicit Numbers(const std::wstring& name)
      : point_(Narrow(Ask(name, LOCALE_SDECIMAL), '.')),
        separator_(Narrow(Ask(name, LOCALE_STHOUSAND), ' ')) {
    // "3;2;0" repeats the 2, as "\3\2" does.
    for (const wchar_t size : Ask(name, LOCALE_SGROUPING)) {
      if (size > L'0' && size <= L'9') {
        grouping_ += static_cast<char>(size - L'0');
      }
    }
  }

 private:
  static std::wstring Ask(const std::wstring& name, LCTYPE question) {
    wchar_t answer[16] = {};
    GetLocaleInfoEx(name.c_str(), question, answer, std::size(answer));
    return answer;
  }

  static Char Narrow(const std::wstring& text, Char otherwise) {
    const bool fits = text.size() == 1 && (sizeof(Char) > 1 || text[0] < 128);
    return fits ? static_cast<Char>(text[0]) : otherwise;
  }

  Char do_decimal_point() const override { return point_; }
  Char do_thousands_sep() const override { return separator_; }
  std::string do_grouping() const override { return grouping_; }

  const Char point_;
  const Char separator_;
  std::string grouping_;
};
#endif

BOOL CALLBACK StopAtName(LPWSTR name, DWORD /*flags*/, LPARAM argument) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto& wanted = *reinterpret_cast<const wchar_t**>(argument);
  if (_wcsicmp(name, wanted) == 0) wanted = nullptr;
  return wanted != nullptr;
}

// Not IsValidLocaleName: Windows 10 makes up data for any well-formed name.
bool IsInstalled(const std::wstring& name) {
  const wchar_t* wanted = name.c_str();
  EnumSystemLocalesEx(StopAtName, LOCALE_ALL, reinterpret_cast<LPARAM>(&wanted),
                      nullptr);
  return wanted == nullptr;
}

}  // namespace

absl::StatusOr<std::locale> LoadLocale(const LocaleName& name) {
  if (name.tag.empty()) return std::locale::classic();
  const std::wstring wide = Widen(name.tag);
  if (!IsInstalled(wide)) {
    return absl::NotFoundError("EnumSystemLocalesEx: it is not installed");
  }
#ifdef __GLIBCXX__
  return std::locale(
      std::locale(std::locale::classic(), new Numbers<char>(wide)),
      new Numbers<wchar_t>(wide));
#else
  const _locale_t locale = _create_locale(LC_ALL, name.tag.c_str());
  if (locale == nullptr) {
    return absl::NotFoundError("_create_locale: the C runtime lacks it");
  }
  _free_locale(locale);
  // The constructor calls setlocale, which other threads must not see. It also
  // goes back by a narrow name, which fails if that is not ASCII.
  CrtLocale classic(LocaleName{});
  const absl::Cleanup restore = [&, is_installed = classic.TryInstall()] {
    if (is_installed) classic.Uninstall();
  };
  return std::locale(name.tag);
#endif
}

absl::StatusOr<std::unique_ptr<ThreadLocale>> MakeThreadLocale(
    const LocaleName& name) {
  auto locale = std::make_unique<CrtLocale>(name);
  if (!locale->TryInstall()) {
    return absl::UnimplementedError(
        "this C runtime cannot give one thread that locale");
  }
  locale->Uninstall();
  return locale;
}

}  // namespace weft::backend
