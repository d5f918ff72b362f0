#include "weft/binding/mistakes.h"

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

using enum Mistake;
using Token = std::stop_token;

template <typename... Parts>
Mistake MistakeIn(Parts&&...) {
  return FindMistake</*kOffersToken=*/true, Parts...>();
}

struct Server {
  void Run(Token, int) {}
  void Look(int) const noexcept {}
  void Late(int, Token) {}
};
void Add(int, int) {}

TEST(Mistakes, ValidCallsHaveNone) {
  EXPECT_EQ(MistakeIn(Add, 1, 2), kNone);
  EXPECT_EQ(MistakeIn([](const Token&, int) {}, 1), kNone);
  EXPECT_EQ(MistakeIn(&Server::Run, Server(), 1), kNone);
  EXPECT_EQ(MistakeIn(&Server::Run, Server(), Token(), 1), kNone);
  EXPECT_EQ(MistakeIn(&Server::Late, Server(), 1, Token()), kNone);
}

TEST(Mistakes, TheCallableIsNotFirst) {
  EXPECT_EQ(MistakeIn("name", Add, 1, 2), kNameFirst);
  EXPECT_EQ(MistakeIn(std::string("name"), [] {}), kNameFirst);
  EXPECT_EQ(MistakeIn(1, 2, Add), kNotCallable);
  EXPECT_EQ(MistakeIn(Server(), Add), kNotCallable);
  Server server;
  EXPECT_EQ(MistakeIn(&server, &Server::Run, 1), kNotCallable);
}

TEST(Mistakes, AMemberFunctionLacksItsObject) {
  EXPECT_EQ(MistakeIn(&Server::Run), kNoObject);
  EXPECT_EQ(MistakeIn(&Server::Look, 1), kNoObject);
}

TEST(Mistakes, TheTokenIsMisplacedOrNotOffered) {
  EXPECT_EQ(MistakeIn([](int, Token) {}, 1), kTokenNotFirst);
  EXPECT_EQ(MistakeIn([](int, const Token&, int) {}, 1, 2), kTokenNotFirst);
  EXPECT_EQ(MistakeIn(&Server::Late, Server(), 1), kTokenNotFirst);
  EXPECT_EQ(MistakeIn([](Token&) {}), kTokenByReference);
  EXPECT_EQ((FindMistake<false, void (*)(Token)>()), kTokenNotOffered);
}

TEST(Mistakes, TheCountIsWrong) {
  EXPECT_EQ(MistakeIn(Add, 1), kWrongCount);
  EXPECT_EQ(MistakeIn([] {}, 1), kWrongCount);
  EXPECT_EQ(MistakeIn([](Token, int) mutable {}), kWrongCount);
  EXPECT_EQ(MistakeIn(std::function(Add), 1, 2, 3), kWrongCount);
  EXPECT_EQ(MistakeIn(&Server::Look, std::make_unique<Server>()), kWrongCount);
}

TEST(Mistakes, OnlyAReferenceIsToldToUseStdRef) {
  int number = 0;
  EXPECT_EQ(MistakeIn([](Token, int&) {}, number), kNeedsReference);
  EXPECT_EQ(MistakeIn([](auto&) {}, number), kNeedsReference);
  EXPECT_EQ(MistakeIn([](int&, std::unique_ptr<int>) {}, number,
                      std::make_unique<int>()),
            kNeedsReference);
  EXPECT_EQ(MistakeIn(Add, 1, "two"), kWrongType);
  EXPECT_EQ(MistakeIn([](Token, int) {}, "one"), kWrongType);
  std::unique_ptr<int> owned;
  EXPECT_EQ(MistakeIn([](std::unique_ptr<int>) {}, owned), kUncopyable);
}

}  // namespace
}  // namespace weft::internal
