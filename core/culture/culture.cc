#include "weft/culture.h"

#include <algorithm>
#include <locale>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/string_view.h"
#include "weft/backend_locale.h"
#include "weft/base/annotate.h"
#include "weft/context.h"
#include "weft/context/thread_context.h"

namespace weft {

struct Culture::Data {
  backend::LocaleName name;
  std::locale locale;
};

namespace {

constinit const ContextLocal<Culture> current_culture;
constinit const ContextLocal<Culture> current_ui_culture;

const std::string& InvariantName() {
  static const absl::NoDestructor<std::string> name("C");
  return *name;
}
// Made at load, so that a fork cannot catch it half made.
[[maybe_unused]] const std::string& made_at_load = InvariantName();

bool IsLetters(const std::string& part, size_t min, size_t max) {
  return part.size() >= min && part.size() <= max &&
         std::ranges::all_of(part, absl::ascii_isalpha);
}

// language[-script][-region][.utf-8][@script], with - or _ between the parts.
std::optional<backend::LocaleName> Parse(absl::string_view text) {
  const std::pair<std::string, std::string> at =
      absl::StrSplit(absl::AsciiStrToLower(text), absl::MaxSplits('@', 1));
  const std::pair<std::string, std::string> dot =
      absl::StrSplit(at.first, absl::MaxSplits('.', 1));
  if (dot.first != at.first && dot.second != "utf-8" && dot.second != "utf8") {
    return std::nullopt;
  }
  backend::LocaleName name;
  if (at.second == "latin") name.script = "Latn";
  if (at.second == "cyrillic") name.script = "Cyrl";
  if (at.first.size() != text.size() && name.script.empty() &&
      at.second != "euro")
    return std::nullopt;
  if (dot.first == "c" || dot.first == "posix") return backend::LocaleName();

  const std::vector<std::string> parts =
      absl::StrSplit(dot.first, absl::ByAnyChar("-_"));
  auto part = parts.begin();
  if (!IsLetters(*part, 2, 3)) return std::nullopt;
  name.language = *part++;
  if (part != parts.end() && IsLetters(*part, 4, 4)) {
    name.script = *part++;
    name.script[0] = absl::ascii_toupper(name.script[0]);
  }
  if (part != parts.end() &&
      (IsLetters(*part, 2, 2) ||
       (part->size() == 3 &&
        std::ranges::all_of(*part, absl::ascii_isdigit)))) {
    name.region = absl::AsciiStrToUpper(*part++);
  }
  if (part != parts.end()) return std::nullopt;

  name.tag = name.language;
  if (!name.script.empty()) absl::StrAppend(&name.tag, "-", name.script);
  if (!name.region.empty()) absl::StrAppend(&name.tag, "-", name.region);
  return name;
}

absl::Status Annotate(absl::string_view name, const absl::Status& status) {
  return internal::Annotate(
      absl::StrCat("weft: culture \"", absl::CHexEscape(name), "\""), status);
}

Culture ValueOf(const ContextLocal<Culture>& local) {
  const Culture* const culture = local.Get();
  return culture != nullptr ? *culture : Culture();
}

}  // namespace

absl::StatusOr<Culture> Culture::FromName(absl::string_view name) {
  std::optional<backend::LocaleName> parsed = Parse(name);
  if (!parsed) {
    return Annotate(name, absl::InvalidArgumentError(
                              "not a name like de-DE or de_DE.UTF-8"));
  }
  Culture culture;
  if (parsed->tag.empty()) return culture;
  const absl::StatusOr<std::locale> locale = backend::LoadLocale(*parsed);
  if (!locale.ok()) return Annotate(name, locale.status());
  culture.data_ = std::make_shared<Data>(Data{*std::move(parsed), *locale});
  return culture;
}

const std::string& Culture::name() const {
  return data_ != nullptr ? data_->name.tag : InvariantName();
}

const std::locale& Culture::locale() const {
  return data_ != nullptr ? data_->locale : std::locale::classic();
}

Culture CurrentCulture() { return ValueOf(current_culture); }

Culture CurrentUiCulture() { return ValueOf(current_ui_culture); }

ScopedCulture::ScopedCulture(Culture culture)
    : binding_(current_culture.Bind(std::move(culture))) {}

ScopedUiCulture::ScopedUiCulture(Culture culture)
    : binding_(current_ui_culture.Bind(std::move(culture))) {}

absl::StatusOr<InstalledCulture> InstallCulture(const Culture& culture) {
  auto locale = backend::MakeThreadLocale(
      culture.data_ != nullptr ? culture.data_->name : backend::LocaleName());
  if (!locale.ok()) return Annotate(culture.name(), locale.status());
  internal::ThreadContext& thread = internal::ThreadContext::Current();
  internal::ThreadBound bound = thread.bound();
  InstalledCulture installed;
  installed.locale_ = bound.locales.emplace_back(*std::move(locale));
  thread.ExchangeBound(std::move(bound));
  return installed;
}

InstalledCulture::~InstalledCulture() {
  internal::ThreadContext* const thread =
      internal::ThreadContext::CurrentOrNull();
  if (thread == nullptr || locale_.expired()) return;
  internal::ThreadBound bound = thread->ExchangeBound({});
  std::erase(bound.locales, locale_.lock());
  thread->ExchangeBound(std::move(bound));
}

}  // namespace weft
