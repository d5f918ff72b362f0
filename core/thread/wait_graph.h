// Which blocked threads are waiting for each other.
//
// A *resource* is anything that a blocked thread keeps from going on: its own
// exit, a task that it is running, a pool that it is a worker of. A resource is
// blocked once enough of its holders are stuck, and a thread is stuck if any
// that it needs is blocked.

#ifndef WEFT_CORE_THREAD_WAIT_GRAPH_H_
#define WEFT_CORE_THREAD_WAIT_GRAPH_H_

#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace weft::internal {

using Resource = const void*;  // Only compared.

struct Holding {
  Resource resource;
  size_t enough = 1;  // How many stuck holders it takes to block it.
};

class WaitGraph {
 public:
  // One blocked thread. Its lists must not change while it is in the graph.
  class Node {
   public:
    // What it holds cannot change while it is blocked, but what it needs can
    // lapse.
    virtual bool StillNeeds(Resource resource) const = 0;

    std::vector<Holding> holdings;
    std::vector<Resource> needs;

   protected:
    ~Node() = default;
  };

  // If it throws, Remove must still follow.
  void Add(Node& node);
  void Remove(Node& node);

  bool IsHeld(Resource resource) const;
  // The stuck nodes that `node` waits for, and that wait for it, beginning with
  // itself. Empty if it is on no cycle.
  std::vector<Node*> FindCycle(Node& node) const;

 private:
  using Nodes = std::unordered_set<Node*>;
  struct Users {
    Nodes holders;
    Nodes waiters;
    size_t enough = 1;
  };

  class Search;

  std::unordered_map<Resource, Users> users_;
};

}  // namespace weft::internal

#endif  // WEFT_CORE_THREAD_WAIT_GRAPH_H_
