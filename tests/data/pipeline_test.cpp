#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "data/sample_reader.h"
#include "support/picture_files.h"
#include "support/process.h"

namespace covey::test {
namespace {

data::Source counting(std::int64_t count, std::atomic<int>* calls = nullptr) {
  return data::from_function(count, [calls](std::int64_t index) {
    if (calls != nullptr) ++*calls;
    return NamedTensors{{"x", Tensor::scalar(static_cast<double>(index))}};
  });
}

Numbers all_of(const data::Source& source) {
  return numbers(source.read(0, source.size()).at("x"));
}

TEST(Pipeline, PicksOrdersAndRepeats) {
  const data::Source source = counting(7);
  EXPECT_EQ(all_of(source.take(2)), (Numbers{0, 1}));
  EXPECT_EQ(all_of(source.take(99).shard(3, 1).repeat(2)), (Numbers{1, 4, 1, 4}));
  EXPECT_EQ(
      all_of(source.filter([](const NamedTensors& sample) { return sample.at("x").item() > 4; })),
      (Numbers{5, 6}));
  Numbers twice = all_of(source.shuffle(1).repeat(2));
  EXPECT_EQ(Numbers(twice.begin(), twice.begin() + 7), all_of(source.shuffle(1)));
  EXPECT_NE(Numbers(twice.begin() + 7, twice.end()), all_of(source.shuffle(1)));
  EXPECT_NE(all_of(source.shuffle(2)), all_of(source.shuffle(1)));
  std::sort(twice.begin() + 7, twice.end());
  EXPECT_EQ(Numbers(twice.begin() + 7, twice.end()), all_of(source));
  EXPECT_ERROR(ArgumentError, data::split(source.repeat(2).take(9), 0.5), "split before repeat");
  EXPECT_ERROR(ArgumentError, source.shard(3, 3), "index");
  EXPECT_ERROR(DataError, source.filter([](const NamedTensors&) { return false; }),
               "keeps none of its 7 samples");
}

TEST(Pipeline, MapsOnSeveralThreadsAtOnceAndKeepsTheOrder) {
  std::atomic<bool> second_has_begun = false;
  std::atomic<bool> is_reading = false;
  const data::Source doubled = counting(40).map([&](const NamedTensors& sample) {
    const double x = sample.at("x").item();
    if (is_reading && x == 0) {
      EXPECT_TRUE(eventually([&] { return second_has_begun.load(); }));
    }
    if (x == 39) second_has_begun = true;
    return NamedTensors{{"x", Tensor::scalar(2 * x)}};
  });
  is_reading = true;
  const Numbers found = numbers(doubled.batch(40, {.threads = 2}).next()->at("x"));
  for (int i = 0; i < 40; ++i) EXPECT_EQ(found[i], 2 * i);
}

TEST(Pipeline, ACacheReadsEachSampleOnceAndRefusesToFreezeRandomDraws) {
  std::atomic<int> calls = 0;
  const data::Source cached = counting(5, &calls).cache();
  calls = 0;
  EXPECT_EQ(all_of(cached.repeat(2).take(7)), (Numbers{0, 1, 2, 3, 4, 0, 1}));
  EXPECT_EQ(calls, 5);
  EXPECT_ERROR(ArgumentError, data::transform(banded(4), {data::RandomFlip{}}).cache(),
               "cache before them");
}

TEST(Pipeline, ASampleUnlikeTheFirstIsNamed) {
  const auto ragged = [](std::int64_t index) {
    return NamedTensors{{"x", Tensor(DType::u8, {4, 4 + index})}};
  };
  EXPECT_ERROR(DataError, data::from_function(3, ragged).read(0, 3),
               "sample 1: \"x\" is u8 [4, 5, 1], but that of other samples is u8 [4, 4, 1]");
  const data::Source open = data::from_function(3, ragged, {{"x", DType::u8, {kAny, kAny, 1}}});
  EXPECT_EQ(data::transform(open, {data::Resize{2}}).read(0, 3).at("x").shape(),
            (Shape{3, 2, 2, 1}));
  EXPECT_ERROR(ArgumentError, data::from_function(0, ragged), "size");
}

TEST(Augmentation, DiffersBySampleAndEpochButNotByWorkersAndNeverReachesValidation) {
  const Tensor same = banded_images(1, 12).at("x");
  const data::Source plain =
      data::from_arrays(data::from_arrays(same, Tensor({1}, {0})).repeat(8).read(0, 8));
  const data::Source source = data::transform(plain, {data::RandomRotation{}});
  const auto epochs = [&](int threads) {
    std::vector<Numbers> images;
    const data::Iterator batches = source.batch(8, {.epochs = 2, .threads = threads});
    while (const auto batch = batches.next()) {
      for (int row = 0; row < 8; ++row) images.push_back(numbers(batch->at("x").rows(row, 1)));
    }
    return images;
  };
  const std::vector<Numbers> images = epochs(1);
  EXPECT_EQ(std::set(images.begin(), images.end()).size(), 16U);
  EXPECT_EQ(epochs(3), images);
  EXPECT_EQ(numbers(data::split(source, 0.125).validation.batch(1).next()->at("x")), numbers(same));
  EXPECT_EQ(numbers(source.batch(1, {.augment = false}).next()->at("x")), numbers(same));

  const auto train = [&](int workers) {
    return fit({{.model = small_model, .batch_size = 3, .epochs = 2}}, source,
               {.validation = source, .workers = workers})[0];
  };
  const TrialResult result = train(1);
  EXPECT_TRUE(same_bits(result.model().weights(), train(3).model().weights()));
  EXPECT_NEAR(result.metrics.at("validation_loss"), result.model().evaluate(plain).at("loss"),
              1e-6);
}

/// Counts the image files that are handed over to be decoded.
class DecodeCounter : public data::DerivedReader {
 public:
  using DerivedReader::DerivedReader;

  data::Sample fetch(const data::Visit& visit, const data::Wanted& wanted) const override {
    data::Sample sample = inner().reader().fetch(visit, wanted);
    if (!sample[0].encoded.empty()) ++count;
    return sample;
  }

  mutable std::atomic<std::int64_t> count = 0;

  data::Source over(const data::Source& other) const override { return other; }
};

Value pooled_model(const Scope& scope, const Value& x) {
  return nn::dense(scope / "out", nn::global_average_pool(scope / "pool", x), {.units = 3});
}

TEST(SharedFeed, DecodesEachImageOnceAnEpochForSixteenTrialsOfMixedBatchSizes) {
  const Folder folder;
  const auto counter =
      std::make_shared<DecodeCounter>(data::open(write_picture_folder(folder, "photos", 20, true)));
  const data::Source source =
      data::transform(data::Source(counter), {data::RandomResizedCrop{8}, data::Normalize{}});
  std::vector<Trial> trials;
  for (int i = 0; i < 16; ++i)
    trials.push_back({.model = pooled_model, .batch_size = 1 + 3 * i, .epochs = 3});
  for (const TrialResult& result : fit(trials, source, {.validation = 0.25, .workers = 3}))
    EXPECT_EQ(result.status, Status::done);
  EXPECT_EQ(counter->count, 3 * 60);
}

TEST(SharedFeed, HoldsABoundedWindowHoweverFarOneTrialLags) {
  constexpr std::int64_t kSide = 256;  // 197 kB a sample, and 118 MB an epoch.
  const Folder folder;
  const auto counter = std::make_shared<DecodeCounter>(
      data::open(write_picture_folder(folder, "photos", 1)).repeat(200));
  std::int64_t slow_samples = 0;
  std::int64_t furthest_ahead = 0;
  const CustomOp dawdle({"dawdle", [&](const std::vector<Tensor>& inputs) {
                           std::this_thread::sleep_for(std::chrono::milliseconds(10));
                           furthest_ahead = std::max(furthest_ahead, counter->count - slow_samples);
                           slow_samples += inputs[0].shape()[0];
                           return inputs[0];
                         }});
  const auto slow_model = [&](const Scope& scope, const Value& x) {
    return nn::dense(scope, dawdle(flatten(slice(slice(x, 1, 0, 1), 2, 0, 1))), {.units = 3});
  };
  const auto fast_model = [](const Scope& scope, const Value& x) {
    return nn::dense(scope, flatten(slice(slice(x, 1, 0, 1), 2, 0, 1)), {.units = 3});
  };
  const Results results =
      fit({{.model = fast_model, .batch_size = 4}, {.model = slow_model, .batch_size = 4}},
          data::transform(data::Source(counter), {data::Resize{kSide}}), {.workers = 2});
  EXPECT_EQ(results[0].status, Status::done);
  EXPECT_EQ(slow_samples, 600);
  EXPECT_LE(furthest_ahead * kSide * kSide * 3, 8 << 20);
}

}  // namespace
}  // namespace covey::test
