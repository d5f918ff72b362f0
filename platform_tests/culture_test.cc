#include "weft/culture.h"

#include <clocale>
#include <cstdio>
#include <optional>
#include <sstream>
#include <string>

#include "weft/test/testing.h"
#include "weft/thread.h"
#include "weft/thread_pool.h"

namespace weft::test {
namespace {

std::string Printf() {
  char text[16];
  std::snprintf(text, sizeof(text), "%.1f", 1.5);
  return text;
}

std::string Stream(const Culture& culture) {
  std::ostringstream out;
  out.imbue(culture.locale());
  out << 1.5 << ' ' << 1234567;
  return out.str();
}

TEST(Culture, IsInvariantByDefault) {
  EXPECT_EQ(CurrentCulture().name(), "C");
  EXPECT_EQ(Stream(CurrentUiCulture()), "1.5 1234567");
  for (const char* const name : {"C", "POSIX", "C.UTF-8"}) {
    EXPECT_TRUE(Must(Culture::FromName(name)) == Culture());
  }
}

TEST(Culture, AMalformedNameIsRefused) {
  for (const char* const name :
       {"", "d", "german", "de-", "-DE", "de--DE", "de-DE-DE", "de DE",
        "de_DE.", "de_DE.ISO-8859-1", "de_DE@", "../de_DE", "de-D\xc3\x89"}) {
    EXPECT_ERROR(Culture::FromName(name), kInvalidArgument, "culture") << name;
  }
}

TEST(Culture, AMissingLocaleIsNamed) {
  EXPECT_ERROR(Culture::FromName("qq_ZZ"), kNotFound, "qq_ZZ");
  if (RuntimeName() == "musl") {
    EXPECT_ERROR(Culture::FromName("de-DE"), kNotFound, "de-DE");
  }
}

class RealCulture : public testing::Test {
 protected:
  void SetUp() override {
    if (RuntimeName() == "musl") GTEST_SKIP() << "musl has no locale but C";
    const absl::StatusOr<Culture> found = Culture::FromName("de-DE");
    ASSERT_OK(found);
    german_ = *found;
  }

  Culture german_;
};

TEST_F(RealCulture, OrdinarySpellingsAreOneCulture) {
  for (const char* const name :
       {"de-DE", "de_DE", "de_DE.UTF-8", "DE-de", "de_de.utf8", "de_DE@euro"}) {
    const Culture culture = Must(Culture::FromName(name));
    EXPECT_EQ(culture.name(), "de-DE");
    EXPECT_TRUE(culture == german_);
    EXPECT_EQ(Stream(culture), "1,5 1.234.567");
  }
  EXPECT_EQ(Stream(Must(Culture::FromName("en-US"))), "1.5 1,234,567");
}

TEST_F(RealCulture, FlowsWithoutTouchingTheCLibrary) {
  const ScopedCulture culture(german_);
  const ScopedUiCulture ui(Must(Culture::FromName("fr-FR")));
  Must(Spawn([] {
    EXPECT_EQ(CurrentCulture().name(), "de-DE");
    EXPECT_EQ(CurrentUiCulture().name(), "fr-FR");
    EXPECT_EQ(Printf(), "1.5");
  }));
}

// Null where the runtime cannot do it, which must then be the reason given.
std::optional<InstalledCulture> TryInstall(const Culture& culture) {
  absl::StatusOr<InstalledCulture> installed = InstallCulture(culture);
  if (installed.ok()) return *std::move(installed);
  EXPECT_EQ(HostOs(), Os::kWindows);
  EXPECT_ERROR(installed, kUnimplemented, culture.name());
  return std::nullopt;
}

TEST_F(RealCulture, InstallingIsForOneScopeOnOneThread) {
  const std::string process_locale = std::setlocale(LC_ALL, nullptr);
  const ScopedCulture culture(german_);
  Must(Spawn([] {
    {
      const auto installed = TryInstall(CurrentCulture());
      EXPECT_EQ(Printf(), installed ? "1,5" : "1.5");
      EXPECT_EQ(Must(Must(Spawn(Printf)).Join()), "1.5");
    }
    EXPECT_EQ(Printf(), "1.5");
  }));
  EXPECT_EQ(std::setlocale(LC_ALL, nullptr), process_locale);
}

TEST_F(RealCulture, InstallationsNestAndMayEndInAnyOrder) {
  auto first = TryInstall(german_);
  auto second = TryInstall(Culture());
  auto third = TryInstall(german_);
  third.reset();
  EXPECT_EQ(Printf(), "1.5");
  third = TryInstall(german_);
  first.reset();
  second.reset();
  EXPECT_EQ(Printf(), third ? "1,5" : "1.5");
  third.reset();
  EXPECT_EQ(Printf(), "1.5");
}

TEST_F(RealCulture, NoTaskSeesAnothersInstallation) {
  const auto pool = Must(ThreadPool::Create({.threads = 1}));
  std::optional<InstalledCulture> leaked;
  EXPECT_OK(pool->Schedule([&] {
    const ScopedCulture culture(german_);
    leaked = TryInstall(german_);
    EXPECT_EQ(Must(Must(pool->Submit(Printf)).Get()), "1.5");
    EXPECT_EQ(Printf(), leaked ? "1,5" : "1.5");
  }));
  EXPECT_EQ(Must(Must(pool->Submit([] {
                   return CurrentCulture().name() + Printf();
                 })).Get()),
            "C1.5");
}

}  // namespace
}  // namespace weft::test
