#include "weft/thread/wait_graph.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace weft::internal {
namespace {

constexpr size_t kNodes = 6;
constexpr size_t kResources = 5;
// Each entry is how many holders block it, and its address is the resource.
constexpr std::array<size_t, kResources> kEnough = {1, 1, 1, 2, 3};

struct Waiter final : WaitGraph::Node {
  bool StillNeeds(Resource resource) const override {
    return resource != lapsed;
  }
  bool Holds(Resource resource) const {
    return std::ranges::count(holdings, resource, &Holding::resource) > 0;
  }
  Resource lapsed = nullptr;
  bool is_stuck = true;
};
using Waiters = std::array<Waiter, kNodes>;

bool WaitsFor(const Waiters& all, const Waiter& from, const Waiter& to) {
  return to.is_stuck && std::ranges::any_of(from.needs, [&](Resource resource) {
           const size_t stuck =
               std::ranges::count_if(all, [&](const Waiter& one) {
                 return one.is_stuck && one.Holds(resource);
               });
           return from.StillNeeds(resource) && to.Holds(resource) &&
                  stuck >= *static_cast<const size_t*>(resource);
         });
}

// Straight from the definition, as a set of bits.
unsigned CycleOfFirst(Waiters& all) {
  for (size_t i = 0; i < kNodes * kNodes; ++i) {
    Waiter& one = all[i % kNodes];
    one.is_stuck = std::ranges::any_of(
        all, [&](const Waiter& to) { return WaitsFor(all, one, to); });
  }
  std::array<unsigned, kNodes> reaches = {};
  for (size_t i = 0; i < kNodes * kNodes * kNodes; ++i) {
    const size_t from = i % kNodes;
    const size_t to = i / kNodes % kNodes;
    if (WaitsFor(all, all[from], all[to]))
      reaches[from] |= 1U << to | reaches[to];
  }
  unsigned cycle = 0;
  for (size_t i = 0; i < kNodes; ++i)
    cycle |= (reaches[i] & 1) << i & reaches[0];
  return cycle;
}

TEST(WaitGraph, FindsExactlyTheCyclesOfRandomGraphs) {
  std::minstd_rand random(1);
  WaitGraph graph;
  int cycles = 0;
  for (int round = 0; round < 3000; ++round) {
    Waiters all;
    for (Waiter& one : all) {
      for (const size_t& enough : kEnough) {
        if (random() % 6 < enough) one.holdings.push_back({&enough, enough});
        if (random() % 4 == 0) one.needs.push_back(&enough);
      }
      one.lapsed = &kEnough[random() % kResources];
      graph.Add(one);
    }
    unsigned found = 0;
    for (WaitGraph::Node* const node : graph.FindCycle(all[0])) {
      found |= 1U << (static_cast<Waiter*>(node) - all.data());
    }
    ASSERT_EQ(found, CycleOfFirst(all)) << round;
    cycles += found != 0 ? 1 : 0;
    for (Waiter& one : all) graph.Remove(one);
    ASSERT_FALSE(graph.IsHeld(kEnough.data()));
  }
  EXPECT_GT(cycles, 300);
  EXPECT_LT(cycles, 2700);
}

}  // namespace
}  // namespace weft::internal
