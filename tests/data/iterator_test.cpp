#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "data/batch_stream.h"
#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Batches = std::vector<Numbers>;

Numbers counting_up(int count) {
  Numbers values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

data::Source source_of(int count) {
  return data::from_arrays({{"x", floats({count}, counting_up(count))}});
}
NamedTensors batch_of(double value) { return {{"x", floats({1}, {value})}}; }
std::vector<data::Field> one_number() { return {{"x", DType::f32, {}}}; }

Batches drain(const data::Iterator& iterator) {
  Batches all;
  while (const auto batch = iterator.next()) all.push_back(numbers(batch->at("x")));
  return all;
}

TEST(Iterator, GivesEachEpochInBatches) {
  EXPECT_EQ(drain(source_of(3).batch(2, {.epochs = 2})), (Batches{{0, 1}, {2}, {0, 1}, {2}}));
  EXPECT_EQ(drain(source_of(3).batch(2, {.epochs = 2, .drop_last = true})),
            (Batches{{0, 1}, {0, 1}}));
  Batches shuffled = drain(source_of(20).batch(32, {.epochs = 2, .shuffle = true}));
  EXPECT_NE(shuffled[0], shuffled[1]);
  std::ranges::sort(shuffled[1]);
  EXPECT_EQ(shuffled[1], counting_up(20));
  EXPECT_ERROR(ArgumentError, source_of(3).batch(32, {.epochs = 0, .drop_last = true}),
               "no batch of 32");
}

TEST(Iterator, TwoBuiltByTheSameCodeNeverMeetBesideEachOtherOrOnADevice) {
  const data::Source source = source_of(6);
  const auto make = [&] { return source.batch(1); };
  const std::vector<data::Iterator> all = {make(), make(), make().prefetch(2),
                                           make().prefetch_to_device(Device("cpu"), 2),
                                           make().prefetch_to_device(Device("cpu"), 2)};
  for (const double expected : counting_up(6)) {
    for (const data::Iterator& iterator : all) EXPECT_EQ(iterator.next()->at("x").item(), expected);
  }
  for (const data::Iterator& iterator : all) EXPECT_FALSE(iterator.next());
  EXPECT_ERROR(ArgumentError, Device("gpu"), "no device \"gpu\"");
}

TEST(Iterator, ThreadsThatShareOneGetEachBatchOnce) {
  const data::Iterator plain = source_of(500).batch(1);
  const data::Iterator prefetched = plain.prefetch(3);
  std::vector<Batches> taken(4);
  on_threads(4, [&](int thread) { taken[thread] = drain(thread < 2 ? plain : prefetched); });
  Numbers all;
  for (const Batches& batches : taken) {
    for (const Numbers& batch : batches) all.push_back(batch[0]);
  }
  std::ranges::sort(all);
  EXPECT_EQ(all, counting_up(500));
}

TEST(Prefetch, KeepsItsCountReadyAndNoMore) {
  std::atomic<int> made = 0;
  {
    const data::Iterator iterator = data::generate(one_number(), [&](const std::stop_token&) {
                                      return batch_of(made++);
                                    }).prefetch_to_device(Device::cpu(), 3);
    EXPECT_TRUE(eventually([&] { return made == 3; }));
    EXPECT_EQ(iterator.next()->at("x").device(), Device::cpu());
    EXPECT_TRUE(eventually([&] { return made == 4; }));
  }
  EXPECT_EQ(made, 4);
}

TEST(Prefetch, DroppedWhileItsProducerWaitsIsGoneWithItsThread) {
  std::jthread([] {}).join();  // A sanitizer starts a thread of its own with the first.
  const std::int64_t threads = thread_count();
  for (const int supplied : {0, 3}) {  // The producer waits for a batch, or for room.
    std::optional<data::Queue> queue(std::in_place, one_number(), 3);
    for (int i = 0; i < supplied; ++i) queue->push(batch_of(i));
    std::optional<data::Iterator> iterator = queue->prefetch(2);
    EXPECT_TRUE(eventually([&] { return queue->size() <= 1; }));

    const std::weak_ptr<BatchStream> held_by_the_thread = queue->stream();
    queue.reset();
    EXPECT_FALSE(held_by_the_thread.expired());
    iterator.reset();
    EXPECT_TRUE(held_by_the_thread.expired());
  }
  EXPECT_TRUE(eventually([&] { return thread_count() <= threads; }));
}

TEST(Prefetch, StopsAGeneratorThatWaitsWithoutEndingItForOthers) {
  std::atomic<int> calls = 0;
  const data::Iterator generated =
      data::generate(one_number(), [&](const std::stop_token& stop) -> std::optional<NamedTensors> {
        if (calls++ > 0) return batch_of(7);
        eventually([&] { return stop.stop_requested(); });
        return std::nullopt;
      });
  std::optional<data::Iterator> iterator = generated.prefetch(1);
  EXPECT_TRUE(eventually([&] { return calls == 1; }));
  EXPECT_THROW(iterator->next({.timeout = 0.01}), TimeoutError);
  EXPECT_THROW(generated.next({.timeout = 0.01}), TimeoutError);
  iterator.reset();
  EXPECT_EQ(generated.next()->at("x").item(), 7);
}

TEST(Prefetch, AnErrorReachesEveryTakerAfterTheBatchesBeforeIt) {
  const data::Iterator iterator =
      data::generate(one_number(), [made = 0](const std::stop_token&) mutable {
        return made++ == 0 ? batch_of(1) : NamedTensors{{"z", floats({1}, {0})}};
      }).prefetch(4);
  EXPECT_EQ(iterator.next()->at("x").item(), 1);
  on_threads(2, [&](int) {
    EXPECT_ERROR(ArgumentError, iterator.next(), "takes batches of x f32 [], but was given z");
  });
}

TEST(Iterator, MapsBatchesObeysTimeoutsThroughThatAndCanBeClosed) {
  const data::Queue queue(one_number(), 2);
  const data::Iterator doubled =
      queue.map([](const NamedTensors& batch) { return batch_of(2 * batch.at("x").item()); });
  EXPECT_THROW(doubled.next({.timeout = 0}), TimeoutError);
  queue.push(batch_of(4));
  const data::Iterator prefetched = doubled.prefetch(2);
  EXPECT_EQ(prefetched.next()->at("x").item(), 8);
  prefetched.close();
  EXPECT_FALSE(prefetched.next());
  queue.push(batch_of(5));
  EXPECT_EQ(doubled.next()->at("x").item(), 10);
  doubled.close();
  EXPECT_FALSE(doubled.next());
}

TEST(Queue, HoldsCopiesInOrderUpToItsCapacityAndEndsWhenClosed) {
  const data::Queue queue(one_number(), 2);
  EXPECT_ERROR(TimeoutError, queue.next({.timeout = 0}), "while waiting for a batch from a queue");
  NamedTensors batch = batch_of(1);
  queue.push(batch);
  batch["x"].mutable_values<float>()[0] = 9;
  queue.push({{"x", Tensor({2}, {2, 3})}});
  EXPECT_ERROR(TimeoutError, queue.push(batch, {.timeout = 0.01}),
               "0.01 s passed while waiting for room in a queue");
  EXPECT_ERROR(ShapeError, queue.push({{"x", floats({1, 1}, {0})}}),
               "has shape [1, 1], but needs [?]");
  EXPECT_EQ(data::Queue(one_number(), 2).size(), 0);
  queue.close();
  EXPECT_THROW(queue.push(batch), EndOfDataError);
  EXPECT_EQ(drain(queue), (Batches{{1}, {2, 3}}));
  EXPECT_ERROR(ArgumentError, data::Queue(one_number(), 0), "capacity");
  EXPECT_ERROR(ArgumentError, data::Queue({{"x"}, {"x"}}, 1), "each with a name of its own");
}

TEST(Queue, AWaitEndsOnAStopOnClosingOrOnWhatItsCallbackThrows) {
  const data::Queue queue(one_number(), 1);
  std::stop_source stop;
  const std::jthread stopper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    stop.request_stop();
  });
  EXPECT_THROW(queue.next({.stop = stop.get_token()}), StoppedError);
  EXPECT_THROW(queue.next({.on_waiting = [] { throw std::range_error(""); }}), std::range_error);
  queue.push(batch_of(1));
  EXPECT_THROW(queue.next({.stop = stop.get_token()}), StoppedError);
  EXPECT_THROW(queue.push(batch_of(2), {.on_waiting = [&] { queue.close(); }}), EndOfDataError);
  EXPECT_EQ(drain(queue), Batches{{1}});
}

}  // namespace
}  // namespace covey::test
