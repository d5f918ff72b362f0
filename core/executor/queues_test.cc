#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <random>
#include <set>
#include <stop_token>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "weft/binding/result.h"
#include "weft/context/context_map.h"
#include "weft/executor/shared_queue.h"
#include "weft/executor/task.h"
#include "weft/executor/worker_queue.h"
#include "weft/executor/worker_set.h"

namespace weft::internal {
namespace {

using Outcome = SharedQueue::Outcome;

struct FakeTask final : WithResult<FutureTask, void> {
  bool takes_token() const override { return false; }
  bool is_empty() const override { return false; }
  void Invoke(TokenGetter) override { ++runs; }
  void DestroyCall() override {}

  std::atomic<int> runs = 0;
};

bool RunIfAny(Task* task) {
  if (task != nullptr) task->Invoke([] { return std::stop_token(); });
  return task != nullptr;
}

void ExpectEachRanOnce(const std::deque<FakeTask>& tasks) {
  for (const FakeTask& task : tasks) ASSERT_EQ(task.runs, 1);
}

Outcome Push(SharedQueue& queue, Task& task, size_t max_size = SIZE_MAX) {
  return queue.Push(task, max_size, [] {});
}

void Push(WorkerQueue& queue, Task& task) {
  ASSERT_TRUE(queue.MakeRoom());
  queue.Push(task);
}

TEST(WorkerSet, VisitsEachMemberOnceGoingRoundFromAnyPlace) {
  WorkerSet set(200);
  EXPECT_TRUE(set.empty());
  for (const size_t worker : {0, 63, 64, 70, 150, 199}) set.Add(worker);
  set.Remove(150);
  std::vector<size_t> seen;
  EXPECT_FALSE(set.AnyFrom(
      65, [&](size_t worker) { return seen.push_back(worker), false; }));
  EXPECT_EQ(seen, (std::vector<size_t>{70, 199, 0, 63, 64}));
}

TEST(SharedQueue, AgreesWithAStdDeque) {
  std::mt19937 random(1);
  std::deque<FakeTask> tasks;
  std::deque<FakeTask*> model;
  SharedQueue queue;
  for (int step = 0; step < 100'000; ++step) {
    // In phases, so that whole blocks come to have only holes.
    const unsigned pops = step / 5000 % 2 == 0 ? 0 : 4;
    if (const unsigned choice = random() % 10; choice < 5) {
      ASSERT_EQ(Push(queue, tasks.emplace_back()), Outcome::kAdded);
      model.push_back(&tasks.back());
    } else if (model.size() < 2) {
      continue;
    } else if (choice < 5 + pops) {
      ASSERT_EQ(queue.Pop(), model.front());
      ASSERT_FALSE(queue.Remove(*model.front()));
      model.pop_front();
    } else {
      const auto place =
          model.begin() + (pops == 0) + random() % (model.size() - 1);
      ASSERT_TRUE(queue.Remove(**place));
      ASSERT_FALSE(queue.Remove(**place));
      model.erase(place);
    }
    ASSERT_EQ(queue.size(), model.size());
    if (step % 1000 == 0) queue.FreeSpareBlocks();
  }
}

TEST(SharedQueue, ReusesBlocksThatFillWithHolesWhileTheyAreLast) {
  SharedQueue queue;
  FakeTask stuck;
  Push(queue, stuck);
  std::set<const QueueBlock*> blocks;
  for (int i = 0; i < 20 * QueueBlock::kSlots; ++i) {
    FakeTask task;
    Push(queue, task);
    blocks.insert(task.block);
    ASSERT_TRUE(queue.Remove(task));
  }
  EXPECT_LE(blocks.size(), 3U);
  EXPECT_EQ(queue.Pop(), &stuck);
  EXPECT_EQ(queue.Pop(), nullptr);
  EXPECT_EQ(queue.size(), 0U);
}

TEST(SharedQueue, RefusesWhenFullOrClosedAndKeepsWhatItHas) {
  SharedQueue queue;
  FakeTask first;
  FakeTask second;
  EXPECT_EQ(Push(queue, first, 1), Outcome::kAdded);
  EXPECT_EQ(Push(queue, second, 1), Outcome::kFull);
  EXPECT_FALSE(queue.CloseAt(0));
  EXPECT_TRUE(queue.CloseAt(1));
  EXPECT_EQ(Push(queue, second, 1), Outcome::kClosed);
  EXPECT_EQ(queue.Pop(), &first);
}

TEST(SharedQueue, ATaskCountsBeforeItCanBeTaken) {
  SharedQueue queue;
  FakeTask task;
  queue.Push(task, SIZE_MAX, [&] {
    EXPECT_EQ(queue.size(), 1U);
    EXPECT_EQ(queue.Pop(), nullptr);
    EXPECT_FALSE(queue.IsReady());
  });
  EXPECT_TRUE(queue.IsReady());
}

TEST(SharedQueue, ProducersConsumersAndWaitersTakeEachTaskOnce) {
  std::deque<FakeTask> tasks(100'000);
  SharedQueue queue;
  std::atomic<size_t> left = tasks.size();
  const auto produce = [&](size_t first) {
    for (size_t i = first; i < tasks.size(); i += 2) {
      Push(queue, tasks[i]);
      if (i % 3 == 0 && queue.Remove(tasks[i])) left -= RunIfAny(&tasks[i]);
    }
  };
  const auto consume = [&] {
    while (left > 0) left -= RunIfAny(queue.Pop());
  };
  {
    const std::jthread threads[] = {
        std::jthread(consume), std::jthread(consume), std::jthread(produce, 0),
        std::jthread(produce, 1)};
  }
  ExpectEachRanOnce(tasks);
  EXPECT_EQ(queue.size(), 0U);
}

TEST(Queues, GiveOnlyATaskOfTheWantedContext) {
  const ContextMap other(new ContextValue<int>(2, 0));
  FakeTask task;
  task.context.values = ContextMap(new ContextValue<int>(1, 0));
  const ContextNode* const own = task.context.values.get();
  SharedQueue shared;
  Push(shared, task);
  EXPECT_EQ(shared.Pop(other.get()), nullptr);
  EXPECT_EQ(shared.Pop(own), &task);

  WorkerSet listed(1);
  WorkerQueue queue(listed, 0);
  Push(queue, task);
  EXPECT_EQ(queue.PopNewest(other.get()), nullptr);
  EXPECT_EQ(queue.PopOldest(other.get()), nullptr);
  EXPECT_EQ(queue.PopOldest(own), &task);
}

TEST(WorkerQueue, AgreesWithAStdDeque) {
  std::mt19937 random(1);
  std::deque<FakeTask> tasks;
  std::deque<FakeTask*> model;
  WorkerSet listed(1);
  WorkerQueue queue(listed, 0);
  for (int step = 0; step < 100'000; ++step) {
    const unsigned pushes = step / 5000 % 2 == 0 ? 6 : 4;
    if (const unsigned choice = random() % 10;
        choice < pushes || model.empty()) {
      Push(queue, tasks.emplace_back());
      model.push_back(&tasks.back());
    } else if (choice == 9) {
      ASSERT_EQ(queue.PopOldest(), model.front());
      ASSERT_FALSE(WorkerQueue::Remove(*model.front()));
      model.pop_front();
    } else if (choice == 8) {
      ASSERT_EQ(queue.PopNewest(), model.back());
      model.pop_back();
    } else {
      const auto place = model.begin() + random() % model.size();
      ASSERT_TRUE(queue.PopIfNewest(**place) || WorkerQueue::Remove(**place));
      ASSERT_FALSE(WorkerQueue::Remove(**place));
      model.erase(place);
    }
    ASSERT_EQ(queue.size(), model.size());
  }
}

TEST(WorkerQueue, AThiefTakesTheOlderHalfAndUnlistsAnEmptyQueue) {
  WorkerSet listed(2);
  WorkerQueue victim(listed, 0);
  WorkerQueue thief(listed, 1);
  std::deque<FakeTask> tasks(6);
  for (FakeTask& task : tasks) Push(victim, task);
  EXPECT_EQ(thief.StealFrom(victim), &tasks[0]);
  EXPECT_EQ(thief.PopNewest(), &tasks[2]);
  EXPECT_TRUE(WorkerQueue::Remove(tasks[1]));
  for (const int next : {5, 4, 3}) EXPECT_EQ(victim.PopNewest(), &tasks[next]);
  EXPECT_FALSE(listed.empty());
  EXPECT_EQ(thief.StealFrom(victim), nullptr);
  EXPECT_EQ(thief.StealFrom(thief), nullptr);
  EXPECT_TRUE(listed.empty());
}

TEST(WorkerQueue, AnOwnerAndThievesTakeEachTaskOnce) {
  std::deque<FakeTask> tasks(200'000);
  WorkerSet listed(3);
  std::deque<WorkerQueue> queues;
  for (size_t i = 0; i < 3; ++i) queues.emplace_back(listed, i);
  std::atomic<size_t> left = tasks.size();
  // Only through the set, so a queue that is wrongly left out hangs the test.
  const auto steal = [&](size_t self) {
    while (left > 0) {
      listed.AnyFrom(self, [&](size_t victim) {
        left -= RunIfAny(queues[self].StealFrom(queues[victim]));
        while (RunIfAny(queues[self].PopNewest())) --left;
        return false;
      });
    }
  };
  {
    const std::jthread thieves[] = {std::jthread(steal, 1),
                                    std::jthread(steal, 2)};
    for (size_t i = 0; i < tasks.size(); ++i) {
      Push(queues[0], tasks[i]);
      if (i % 3 == 0) left -= RunIfAny(queues[0].PopNewest());
      if (i % 7 == 6 && WorkerQueue::Remove(tasks[i - 2]))
        left -= RunIfAny(&tasks[i - 2]);
    }
  }
  ExpectEachRanOnce(tasks);
}

}  // namespace
}  // namespace weft::internal
