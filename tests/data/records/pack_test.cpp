#include "covey/pack.h"

#include <sys/resource.h>

#include <csignal>
#include <random>

#include "base/file.h"
#include "data/arrays/array_files.h"
#include "data/arrays/arrays.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "support/records.h"

namespace covey::test {
namespace {

namespace fs = std::filesystem;

data::Source reopen(const fs::path& path) {
  if (data::is_lmdb(path)) return data::open_lmdb(path, {});
  return data::is_tfrecord(path) ? data::open_tfrecords(path, {path}, {})
                                 : data::open_arrays(data::Location(path));
}

/// Gives cells as they are, under any schema.
class GivenReader final : public data::SampleReader {
 public:
  using Get = std::function<data::Sample(const data::Visit& visit)>;

  GivenReader(std::int64_t size, data::Schema schema, Get get)
      : SampleReader({"given", data::kArraysFormat, size}),
        schema_(std::move(schema)),
        get_(std::move(get)) {}

  data::Sample fetch(const data::Visit& visit, const data::Wanted&) const override {
    return get_(visit);
  }

 private:
  data::Schema make_schema() const override { return schema_; }

  data::Schema schema_;
  Get get_;
};

data::Source given(std::int64_t size, const data::Schema& schema, const GivenReader::Get& get) {
  return data::Source(std::make_shared<GivenReader>(size, schema, get));
}

/// Any bits at all, NaNs among them.
Tensor noise(const data::Field& field, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  Tensor tensor(field.dtype, field.shape);
  for (std::size_t i = 0; i < tensor.byte_size(); ++i) {
    tensor.mutable_bytes()[i] =
        static_cast<std::byte>(random() % (field.dtype == DType::boolean ? 2 : 256));
  }
  return tensor;
}

data::Source noisy(std::int64_t size, const data::Schema& schema) {
  return given(size, schema, [fields = schema.fields](const data::Visit& visit) {
    EXPECT_FALSE(visit.key);
    data::Sample sample;
    for (const data::Field& field : fields)
      sample.push_back({noise(field, visit.index * 8 + sample.size())});
    return sample;
  });
}

void expect_same(const data::Source& found, const data::Source& expected) {
  ASSERT_EQ(data::describe_fields(found.fields()), data::describe_fields(expected.fields()));
  ASSERT_EQ(found.size(), expected.size());
  EXPECT_EQ(found.classes(), expected.classes());
  for (std::int64_t i = 0; i < found.size(); ++i)
    ASSERT_TRUE(same_bits(data::read_sample(found, {i}), data::read_sample(expected, {i})));
}

class Pack : public testing::TestWithParam<std::string> {
 protected:
  data::Source round_trip(const data::Source& source, int threads = 3) const {
    data::pack(source, path, {.threads = threads});
    return reopen(path);
  }

  std::string contents() const { return read_file(is_lmdb ? path / "data.mdb" : path); }

  void expect_only_the_target() const {
    EXPECT_EQ(folder.list(), std::vector{path.filename().string()});
    if (!is_lmdb) return;
    EXPECT_EQ(folder.list("set.lmdb"), std::vector<std::string>{"data.mdb"});
  }

  Folder folder;
  fs::path path = folder / ("set." + GetParam());
  bool is_lmdb = GetParam() == "lmdb";
};

TEST_P(Pack, RandomFieldsComeBackWithTheSameBits) {
  std::mt19937 random(7);
  const std::vector types = {DType::u8, DType::f32, DType::i32, DType::boolean};
  const auto field = [&](const std::string& name, std::size_t type_count) {
    data::Field made{name, types[random() % type_count]};
    for (auto axes = random() % 5; axes > 0; --axes)
      made.shape = made.shape.joined({1 + static_cast<std::int64_t>(random() % 4)});
    return made;
  };
  for (int round = 0; round < 40; ++round) {
    data::Schema schema;
    if (!is_lmdb && round % 3 == 0) schema.fields.push_back(field("grüße", 4));
    schema.fields.push_back(field("x", is_lmdb ? 2 : 4));
    if (round % 4 != 0)
      schema.fields.push_back(is_lmdb ? data::Field{"y", DType::i32, {}} : field("y", 4));
    const data::Source source = noisy(1 + static_cast<std::int64_t>(random() % 50), schema);
    expect_same(round_trip(source), source);
  }
  expect_only_the_target();
}

TEST_P(Pack, ClassNamesSurviveHoweverManyTheyAre) {
  for (const int count : {2, 9000}) {
    data::Schema schema{.fields = {{"x", DType::f32, {3}}, {"y", DType::i32, {}}}};
    for (int i = 0; i < count; ++i)
      schema.preprocessing.classes.push_back("çà \"\n" + std::to_string(10000 + i));
    schema.preprocessing.positive_label = 0;
    const data::Source source = round_trip(noisy(2, schema));
    EXPECT_EQ(source.classes(), schema.preprocessing.classes);
    EXPECT_EQ(data::preprocessing_of(source).positive_label, 0);
  }
}

TEST_P(Pack, FashionMnistTrainsToTheSameWeightsAsFromIdx) {
  const data::Source idx =
      data::open_arrays(data::Location(std::string(kFashionMnist) + "/t10k-images-idx3-ubyte.gz"))
          .take(600);
  const auto weights = [](const data::Source& source) {
    const auto model = [](const Scope& scope, const Value& x) {
      const Value hidden = nn::dense(scope / "hidden", flatten(x), {.units = 16});
      return nn::dense(scope / "out", hidden, {.units = 10});
    };
    const Results results = fit({{.model = model, .epochs = 2}}, source, {.validation = 0.2});
    return results.best().model().weights();
  };
  EXPECT_TRUE(same_bits(weights(round_trip(idx)), weights(idx)));
}

TEST_P(Pack, TheFileDoesNotDependOnTheThreads) {
  const data::Source source = noisy(100, {.fields = {{"x", DType::u8, {5, 5, 3}}}});
  round_trip(source, 1);
  const std::string alone = contents();
  round_trip(source, 4);
  EXPECT_TRUE(contents() == alone);
}

TEST_P(Pack, ImagesOfDifferingSizesAreStoredAsFiles) {
  const std::vector<data::Cell> cells = {{.encoded = flat_png(2, 3, {9})},
                                         {noise({"x", DType::u8, {4, 1, 3}}, 0)},
                                         {.encoded = flat_png(5, 5, {9}).substr(0, 45)}};
  const auto photos = [&](std::int64_t count) {
    return given(count, {.fields = {{"x", DType::u8, {kAny, kAny, 3}}}},
                 [&](const data::Visit& visit) { return data::Sample{cells[visit.index]}; });
  };
  if (GetParam() == "npz") {
    EXPECT_ERROR(DataError, round_trip(photos(2)), "set image_size");
    return;
  }
  const data::Source source = round_trip(photos(2));
  expect_same(source, photos(2));
  EXPECT_EQ(source.reader().fetch({0}, {true})[0].encoded, cells[0].encoded);
  EXPECT_ERROR(DataError, round_trip(photos(3)), "given: sample 2: ");
}

TEST_P(Pack, AFailureOrAStopLeavesNothingNewAndTheEarlierFileWhole) {
  std::stop_source stop;
  const auto source = [&](bool fails) {
    return given(50, {.fields = {{"x", DType::f32, {}}}}, [&, fails](const data::Visit& visit) {
      if (visit.index == 40 && fails) throw DataError("broken");
      if (visit.index == 40) stop.request_stop();
      return data::Sample{{Tensor::scalar(1.0F)}};
    });
  };
  EXPECT_ERROR(DataError, round_trip(source(true)), "broken");
  EXPECT_TRUE(folder.list().empty());
  const data::Source earlier = round_trip(banded(5));
  EXPECT_ERROR(DataError, round_trip(source(true)), "broken");
  EXPECT_ERROR(StoppedError, data::pack(source(false), path, {}, {.stop = stop.get_token()}),
               "while packing");
  expect_same(reopen(path), banded(5));
  expect_only_the_target();
  expect_same(round_trip(earlier.take(3)), banded(5).take(3));
  expect_same(earlier, banded(5));
}

TEST_P(Pack, AFullDiskIsAWriteErrorThatLeavesTheEarlierFileWhole) {
  round_trip(banded(5));
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{40'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  EXPECT_ERROR(WriteError, round_trip(noisy(100, {.fields = {{"x", DType::u8, {1000}}}})),
               "cannot write it");
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  expect_same(reopen(path), banded(5));
  expect_only_the_target();
}

TEST_P(Pack, AFolderOfOtherFilesIsNeverOverwritten) {
  EXPECT_ERROR(WriteError, data::pack(banded(2), path / "set.npz"), "No such file");
  folder.write(path.filename() / "notes.txt", "mine");
  EXPECT_ERROR(WriteError, round_trip(banded(2)), is_lmdb ? "is not an LMDB" : "Is a directory");
  EXPECT_EQ(folder.list(path.filename()), std::vector<std::string>{"notes.txt"});
}

INSTANTIATE_TEST_SUITE_P(Formats, Pack, testing::Values("lmdb", "tfrecord", "tfrecord.gz", "npz"));

TEST(Packing, WhatAFormatCannotHoldIsExplained) {
  const Folder folder;
  const Tensor floats(DType::f32, {2, 3});
  EXPECT_ERROR(ArgumentError, data::pack(data::from_arrays(floats, floats), folder / "a.lmdb"),
               "has one integer label, but the fields are x f32 [3], y f32 [3]");
  EXPECT_ERROR(ArgumentError, data::pack(data::from_arrays({{"w", floats}}), folder / "a.lmdb"),
               "holds only an input x and a label y");
  EXPECT_ERROR(ArgumentError, data::pack(banded(2), folder / "a.csv"), "must end in .lmdb");
  EXPECT_TRUE(folder.list().empty());
}

TEST(Packing, ShardsWithOtherClassesAreRefused) {
  const Folder folder;
  const std::vector paths = {folder / "0.tfrecord", folder / "1.tfrecord"};
  data::Schema schema{.fields = {{"y", DType::i32, {}}}};
  for (const fs::path& path : paths) {
    schema.preprocessing.classes = {"cat", path.stem()};
    data::pack(noisy(1, schema), path);
  }
  EXPECT_ERROR(DataError, data::open_tfrecords("all", paths, {}), "other fields, classes");
}

TEST(Packing, AnLmdbGrowsOverSeveralTransactions) {
  const Folder folder;
  const data::Source source =
      given(300, {.fields = {{"x", DType::u8, {100'000}}}}, [](const data::Visit& visit) {
        const std::vector<std::uint8_t> levels(100'000, visit.index % 256);
        return data::Sample{{Tensor({100'000}, levels)}};
      });
  data::pack(source, folder / "a.lmdb/");
  expect_same(reopen(folder / "a.lmdb"), source);
}

}  // namespace
}  // namespace covey::test
