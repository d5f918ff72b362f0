#include "weft/shared/list.h"

#include <string>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

struct Item {
  char letter;
  Link<Item> link = {};
};
using Items = List<Item, &Item::link>;

// The letters from front to back, and then from back to front.
std::string BothWays(const Items& items) {
  std::string text;
  for (Item* item = items.front(); item; item = Items::Next(item)) {
    text += item->letter;
  }
  text += ' ';
  for (Item* item = items.back(); item; item = Items::Previous(item)) {
    text += item->letter;
  }
  return text;
}

TEST(List, GrowsAndShrinksAtEitherEndAndInTheMiddle) {
  Item a{'a'}, b{'b'}, c{'c'}, d{'d'};
  Items items;
  items.PushFront(&b);
  items.PushBack(&c);
  items.PushFront(&a);
  items.PushBack(&d);
  EXPECT_EQ(BothWays(items), "abcd dcba");
  items.Remove(&c);
  EXPECT_EQ(BothWays(items), "abd dba");
  items.Remove(&d);
  EXPECT_EQ(items.PopFront(), &a);
  EXPECT_EQ(BothWays(items), "b b");
  EXPECT_EQ(items.PopFront(), &b);
  EXPECT_EQ(items.PopFront(), nullptr);
  EXPECT_TRUE(items.empty());
}

}  // namespace
}  // namespace weft::internal
