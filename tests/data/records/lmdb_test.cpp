#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/file.h"
#include "data/images/decoding.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "formats/caffe.h"
#include "support/process.h"
#include "support/records.h"

namespace covey::test {
namespace {

namespace fs = std::filesystem;
constexpr data::OnError kSkipDamage = data::OnError::skip;

class Lmdb : public testing::Test {
 protected:
  data::Source open(const std::vector<std::string>& values, const data::OpenOptions& options = {}) {
    return data::open_lmdb(put_lmdb(folder / std::to_string(++count), values), options);
  }

  /// Each record's label is its number.
  fs::path numbered(const std::string& name, int size, int side = 8) const {
    std::vector<std::string> values;
    for (int i = 0; i < size; ++i) {
      const std::string pixels(std::size_t{1} * side * side, static_cast<char>(i));
      values.push_back(raw_datum(1, side, side, pixels, i));
    }
    return put_lmdb(folder / name, values);
  }

  Folder folder;
  int count = 0;
};

Numbers counting(int count) {
  Numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

/// The sorted labels of the next batches.
Numbers labels_of(const data::Iterator& batches, int count) {
  Numbers seen;
  for (int i = 0; i < count; ++i) {
    for (const double label : numbers(batches.next().value().at("y"))) seen.push_back(label);
  }
  std::ranges::sort(seen);
  return seen;
}

TEST_F(Lmdb, PlanesOfBlueGreenAndRedBecomeRgbPixels) {
  const data::Source source = open({raw_datum(3, 1, 2, "\1\2\3\4\5\6", -7)});
  EXPECT_EQ(data::describe_fields(source.fields()), "x u8 [1, 2, 3], y i32 []");
  EXPECT_EQ(all_of(source, "x"), (Numbers{5, 3, 1, 6, 4, 2}));
  EXPECT_EQ(all_of(source, "y"), Numbers{-7});
  EXPECT_EQ(data::channels_in(data::preprocessing_of(source)), 3);
}

TEST_F(Lmdb, FloatsMayBePackedOrNotAndLabelsAbsent) {
  const std::string sizes = integer_field(1, 2) + integer_field(2, 1) + integer_field(3, 1);
  const data::Source source = open({sizes + bytes_field(6, float_bytes({1.5, -2})),
                                    sizes + "\x35" + float_bytes({3}) + "\x35" + float_bytes({4})});
  EXPECT_EQ(data::describe_fields(source.fields()), "x f32 [1, 1, 2]");
  EXPECT_EQ(all_of(source, "x"), (Numbers{1.5, -2, 3, 4}));
}

TEST_F(Lmdb, MixedSizesAreOpenAndMixedColoursGiveOneChannelCount) {
  const std::vector values = {raw_datum(1, 1, 1, "\x09", 0), raw_datum(1, 1, 1, "\x08", 0),
                              encoded_datum(flat_png(1, 2, {255, 0, 0}), 1),
                              raw_datum(3, 1, 1, {0, 0, -1}, 1)};
  const data::Source source = open(values);
  EXPECT_EQ(data::describe_fields(source.fields()), "x u8 [1, ?, 3], y i32 []");
  EXPECT_EQ(numbers(data::read_sample(source, {0}).at("x")), (Numbers{9, 9, 9}));
  EXPECT_EQ(source.reader().fetch({2}, {true, true})[0].encoded, flat_png(1, 2, {255, 0, 0}));
  EXPECT_ERROR(DataError, source.read(0, 1), "set image_size");
  data::Preprocessing in_grey;
  in_grey.edit<data::PictureDecoding>().channels = 1;
  for (const data::Source& grey :
       {open(values, {.channels = 1}), source.reader().reinterpreted(in_grey)}) {
    EXPECT_EQ(numbers(data::read_sample(grey, {2}).at("x")), (Numbers{76, 76}));
    EXPECT_EQ(numbers(data::read_sample(grey, {3}).at("x")), Numbers{76});
  }
}

TEST_F(Lmdb, ADamagedRecordIsNamedAndHarmsNoOther) {
  const std::string sound = raw_datum(1, 1, 2, "ab", 0);
  const data::Source source =
      open({"junk", sound, raw_datum(1, 2, 2, "ab", 0), encoded_datum("junk", 0), sound});
  EXPECT_ERROR(DataError, source.read(0, 1), "/1: record 0 at byte");
  EXPECT_ERROR(DataError, source.read(2, 1), "it has 2 values, but says 1 channels of 2 by 2");
  EXPECT_ERROR(DataError, source.read(3, 1), "/1: record 3 at byte");
  EXPECT_EQ(numbers(source.read(4, 1).at("x")), (Numbers{97, 98}));
  EXPECT_ERROR(DataError, open({}), "holds no records");
}

TEST_F(Lmdb, OneWithoutDatumsIsExplained) {
  EXPECT_ERROR(DataError, open({"one", "two"}), "has 2 records, but no Caffe Datums");
  const fs::path letters = foreign_record_file("lmdb/letters");
  if (letters.empty()) GTEST_SKIP() << "COVEY_TEST_DATA is not set";
  EXPECT_ERROR(DataError, data::open_lmdb(letters, {}), "has 10 records, but no Caffe Datums");
}

TEST_F(Lmdb, AnyPathLeadsToItAndNothingIsWritten) {
  const fs::path path = numbered("a:b", 300, 80);
  fs::create_directory_symlink(path, folder / "link");
  fs::create_hard_link(path / "data.mdb", folder / "bare");
  fs::permissions(path, fs::perms::owner_write, fs::perm_options::remove);
  for (const fs::path& way :
       {path, path / "", path / "data.mdb", fs::relative(path), folder / "link", folder / "bare"}) {
    EXPECT_TRUE(data::is_lmdb(way));
    EXPECT_EQ(all_of(data::open_lmdb(way, {}), "y"), counting(300));
  }
  fs::permissions(path, fs::perms::owner_write, fs::perm_options::add);
  EXPECT_EQ(folder.list("a:b"), std::vector<std::string>{"data.mdb"});
  EXPECT_FALSE(data::is_lmdb(folder.path()));
  EXPECT_FALSE(data::is_lmdb(folder.write("text", "not a database, but long enough")));
}

/// Whether each of 200 readers that is not abandoned midway sees every record once.
bool crowd_reads_all(const fs::path& path) {
  std::vector<std::optional<data::Iterator>> readers;
  for (int i = 0; i < 200; ++i) {
    readers.emplace_back(
        data::open_lmdb(path, {}).batch(20, {.shuffle = true, .seed = i, .threads = 1}));
  }
  std::atomic<int> complete = 0;
  on_threads(200, [&](int i) {
    const Numbers seen = labels_of(*readers[i], i % 4 == 0 ? 2 : 5);
    if (i % 8 == 0) readers[i].reset();
    if (seen == counting(100) && !readers[i]->next()) ++complete;
  });
  return complete == 150;
}

TEST_F(Lmdb, TwoHundredReadersInEachOfSeveralProcessesSeeEveryRecord) {
  const fs::path path = numbered("db", 100);
  const std::int64_t files = open_file_count();
  std::vector<pid_t> children;
  for (int i = 0; i < 2; ++i) {
    children.push_back(fork());
    if (children.back() == 0) _exit(crowd_reads_all(path) ? 0 : 1);
  }
  EXPECT_TRUE(crowd_reads_all(path));
  for (const pid_t child : children) {
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  }
  EXPECT_EQ(open_file_count(), files);
}

TEST_F(Lmdb, TwoReadersInOneGraphEachSeeEveryRecordAndOutliveEachOther) {
  const fs::path path = numbered("db", 60);
  const data::Iterator first = data::open_lmdb(path, {}).batch(10, {.epochs = 0, .shuffle = true});
  const data::Iterator second = data::open_lmdb(path, {}).batch(10, {.epochs = 0});
  Graph graph;
  const NamedValues a = first.inputs(graph.scope("a"));
  const NamedValues b = second.inputs(graph.scope("b"));
  const Session session(graph, {.connections = {{a, first}, {b, second}}});
  for (int epoch = 0; epoch < 2; ++epoch) {
    std::vector<Numbers> seen(2);
    for (int step = 0; step < 6; ++step) {
      const std::vector<Tensor> labels = session.run({{a.at("y"), b.at("y")}});
      for (const int i : {0, 1}) std::ranges::copy(numbers(labels[i]), std::back_inserter(seen[i]));
    }
    std::ranges::sort(seen[0]);
    EXPECT_EQ(seen, std::vector(2, counting(60)));
  }
  first.close();
  EXPECT_EQ(labels_of(second, 6), counting(60));
}

TEST_F(Lmdb, AWritersCommitIsReported) {
  const fs::path path = numbered("db", 5);
  for (int size = 5; size < 8; ++size) {
    const data::Source source = data::open_lmdb(path, {});
    EXPECT_EQ(all_of(source, "y"), counting(size));
    put_lmdb(path, {raw_datum(1, 8, 8, std::string(64, 'a'), size)}, size);
    EXPECT_ERROR(DataError, source.read(0, 1), "a writer has changed the database");
  }
}

TEST_F(Lmdb, AFileThatIsCutBeforeOrWhileItIsOpenIsAnError) {
  const fs::path file = numbered("db", 400) / "data.mdb";
  const data::Source source = data::open_lmdb(file, {});
  source.fields();
  for (auto size = static_cast<std::int64_t>(fs::file_size(file)) - 4000; size > 0; size -= 4000) {
    fs::resize_file(file, size);
    EXPECT_ERROR(DataError, data::open_lmdb(file, {}), "data.mdb: ");
    EXPECT_ERROR(DataError, source.read(0, 400), "cut short after it was opened");
  }
}

TEST_F(Lmdb, SkippingGivesUpADamagedPageAndSaysSo) {
  std::string bytes = read_file(numbered("db", 400) / "data.mdb");
  const std::int64_t page = sysconf(_SC_PAGESIZE);
  std::fill_n(bytes.begin() + 2 * page, page, 0);
  const fs::path file = folder.write("damaged", bytes);
  EXPECT_ERROR(DataError, data::open_lmdb(file, {}), "page 2 is damaged; set data.on_error");
  const data::Source source = data::open_lmdb(file, {.on_error = kSkipDamage});
  EXPECT_TRUE(std::ranges::includes(counting(400), all_of(source, "y")));
  EXPECT_TRUE(contains(source.notes().at(1),
                       "should have 400 records, but " + std::to_string(source.size())));
}

TEST_F(Lmdb, RandomDamageIsAtWorstAnError) {
  const std::string sound = read_file(numbered("db", 120) / "data.mdb");
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 300; ++round) {
    std::string bytes = sound;
    for (int i = 0; i < 3; ++i)
      bytes[random() % (bytes.size() / 4096) * 4096 + random() % 160] = static_cast<char>(random());
    try {
      data::open_lmdb(folder.write("damaged", bytes), {}).read(0, 120);
    } catch (const DataError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST_F(Lmdb, AMeanFileHasEitherKindOfShapeAndBecomesRgb) {
  const std::string floats = bytes_field(5, float_bytes({1, 2, 3, 4, 5, 6}));
  const std::string old_sizes =
      integer_field(1, 1) + integer_field(2, 3) + integer_field(3, 2) + integer_field(4, 1);
  for (const std::string& sizes : {old_sizes, bytes_field(7, bytes_field(1, "\1\3\2\1"))}) {
    const Tensor mean = formats::read_caffe_mean(folder.write("mean", sizes + floats));
    EXPECT_EQ(mean.shape(), (Shape{2, 1, 3}));
    EXPECT_EQ(numbers(mean), (Numbers{5, 3, 1, 6, 4, 2}));
  }
  EXPECT_ERROR(DataError, formats::read_caffe_mean(folder.write("mean", floats)), "has 6 values");
  EXPECT_ERROR(DataError, formats::read_caffe_mean(folder.write("mean", "hello")),
               "mean: it is not a Caffe mean file");
}

}  // namespace
}  // namespace covey::test
