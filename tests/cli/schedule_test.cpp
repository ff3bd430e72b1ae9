#include "cli/schedule.h"

#include <gmock/gmock.h>

#include <atomic>
#include <future>

namespace cutriage {
namespace {

using namespace std::chrono_literals;

TEST(Schedule, OneJobGoesOnPastASlowTask) {
  std::promise<void> othersAreDone;
  std::vector<size_t> order;
  runSchedule(
      {.itemsOfTask = {{0, 3}, {1, 4}}, .itemsWithoutTask = {2}, .patience = 1ms},
      [&](size_t task) {
        if (task == 0) othersAreDone.get_future().wait_for(60s);
      },
      [&](size_t item) {
        order.push_back(item);
        if (order.size() == 3) othersAreDone.set_value();
      });
  ASSERT_EQ(order.size(), 5);
  EXPECT_THAT(std::vector(order.begin() + 3, order.end()), testing::ElementsAre(0, 3));
}

TEST(Schedule, QuickTasksTakeNoMoreThreadsThanJobs) {
  Schedule schedule{.jobs = 2, .patience = 1h};
  for (size_t item = 0; item < 100; ++item) schedule.itemsOfTask.push_back({item});
  std::atomic<int> threads = 0, done = 0;
  std::vector<char> prepared(100);
  runSchedule(
      schedule,
      [&](size_t task) {
        if (thread_local bool seen = false; !std::exchange(seen, true)) ++threads;
        prepared[task] = 1;
      },
      [&](size_t item) { done += prepared[item]; });
  EXPECT_LE(threads, 2);
  EXPECT_EQ(done, 100);
}

}  // namespace
}  // namespace cutriage
