#include "weft/thread/wait_graph.h"

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace weft::internal {

void WaitGraph::Add(Node& node) {
  for (const auto& [resource, enough] : node.holdings) {
    Users& users = users_[resource];
    users.enough = enough;
    users.holders.insert(&node);
  }
  for (const Resource resource : node.needs)
    users_[resource].waiters.insert(&node);
}

void WaitGraph::Remove(Node& node) {
  const auto forget = [&](Resource resource) {
    const auto place = users_.find(resource);
    if (place == users_.end()) return;
    Users& users = place->second;
    users.holders.erase(&node);
    users.waiters.erase(&node);
    if (users.holders.empty() && users.waiters.empty()) users_.erase(place);
  };
  for (const Holding& holding : node.holdings) forget(holding.resource);
  for (const Resource resource : node.needs) forget(resource);
  if (users_.empty()) users_ = decltype(users_)();  // Frees its buckets.
}

bool WaitGraph::IsHeld(Resource resource) const {
  const auto place = users_.find(resource);
  return place != users_.end() && !place->second.holders.empty();
}

// It takes every node that the first can reach to be stuck, and then strikes
// out those that are not. The time is linear in what it reaches.
class WaitGraph::Search {
 public:
  Search(const WaitGraph& graph, Node& first) : graph_(graph), first_(first) {}

  std::vector<Node*> Run() {
    const std::vector<Node*> reached =
        WalkForward([this](Node& node) { NoteNeeds(node); });
    StrikeOut(reached);
    const Nodes behind = WalkBack();
    std::vector<Node*> cycle = WalkForward([](Node&) {});
    std::erase_if(cycle, [&](Node* node) { return !behind.contains(node); });
    return cycle;
  }

 private:
  struct Blockage {
    size_t stuck_holders = 0;
    std::vector<Node*> waiters;
  };

  void NoteNeeds(Node& node) {
    std::unordered_set<Resource>& blocked = blocked_needs_[&node];
    for (const Resource resource : node.needs) {
      const Users& users = graph_.users_.find(resource)->second;
      if (users.holders.size() < users.enough || !node.StillNeeds(resource))
        continue;
      blocked.insert(resource);
      blockages_[resource].stuck_holders = users.holders.size();
      blockages_[resource].waiters.push_back(&node);
    }
  }

  // Along blocked needs. It calls `visit` before it leaves a node.
  template <typename F>
  std::vector<Node*> WalkForward(F visit) {
    std::vector<Node*> nodes = {&first_};
    Nodes seen = {&first_};
    std::unordered_set<Resource> followed;
    for (size_t i = 0; i < nodes.size(); ++i) {
      visit(*nodes[i]);
      for (const Resource resource : blocked_needs_[nodes[i]]) {
        if (!followed.insert(resource).second) continue;
        for (Node* const holder :
             graph_.users_.find(resource)->second.holders) {
          if (seen.insert(holder).second) nodes.push_back(holder);
        }
      }
    }
    return nodes;
  }

  void StrikeOut(std::vector<Node*> unstuck) {
    std::erase_if(unstuck,
                  [this](Node* node) { return !blocked_needs_[node].empty(); });
    for (size_t i = 0; i < unstuck.size(); ++i) {
      for (const auto& [resource, enough] : unstuck[i]->holdings) {
        const auto place = blockages_.find(resource);
        if (place == blockages_.end() ||
            --place->second.stuck_holders >= enough)
          continue;
        for (Node* const waiter : place->second.waiters) {
          std::unordered_set<Resource>& blocked = blocked_needs_[waiter];
          if (blocked.erase(resource) > 0 && blocked.empty())
            unstuck.push_back(waiter);
        }
        blockages_.erase(place);
      }
    }
  }

  // The nodes that wait for the first, directly or not. It uses up
  // `blockages_`.
  Nodes WalkBack() {
    Nodes seen;
    for (std::vector<Node*> nodes = {&first_}; !nodes.empty();) {
      const Node& node = *nodes.back();
      nodes.pop_back();
      for (const Holding& holding : node.holdings) {
        const auto blockage = blockages_.extract(holding.resource);
        if (blockage.empty()) continue;
        for (Node* const waiter : blockage.mapped().waiters) {
          if (seen.insert(waiter).second) nodes.push_back(waiter);
        }
      }
    }
    return seen;
  }

  const WaitGraph& graph_;
  Node& first_;
  std::unordered_map<Node*, std::unordered_set<Resource>> blocked_needs_;
  std::unordered_map<Resource, Blockage> blockages_;
};

std::vector<WaitGraph::Node*> WaitGraph::FindCycle(Node& node) const {
  // Without this, each link of a long chain of joins would search all the
  // others.
  const bool is_awaited =
      std::ranges::any_of(node.holdings, [this](const Holding& holding) {
        const Users& users = users_.find(holding.resource)->second;
        return !users.waiters.empty() && users.holders.size() >= users.enough;
      });
  return is_awaited ? Search(*this, node).Run() : std::vector<Node*>();
}

}  // namespace weft::internal
