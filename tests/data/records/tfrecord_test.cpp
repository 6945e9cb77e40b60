#include "formats/tfrecord.h"

#include "data/images/decoding.h"
#include "data/records/records.h"
#include "data/sample_reader.h"
#include "support/process.h"
#include "support/records.h"

namespace covey::test {
namespace {

using Records = std::vector<std::string>;
using Texts = std::vector<std::string>;
constexpr data::OnError kSkip = data::OnError::skip;

class TfRecord : public testing::Test {
 protected:
  data::Source open_file(const std::string& bytes, const data::OpenOptions& options = {}) {
    const std::filesystem::path path = folder.write(std::to_string(++count) + "/a.tfrecord", bytes);
    return data::open_tfrecords(path, {path}, options);
  }

  data::Source open(const Records& records, const data::OpenOptions& options = {}) {
    return open_file(framed(records), options);
  }

  Folder folder;
  int count = 0;
};

std::string fields(const data::Source& source) { return data::describe_fields(source.fields()); }

/// Of equal lengths, with their numbers as labels.
Records numbered(int first, int end) {
  Records records;
  for (int i = first; i < end; ++i)
    records.push_back(example({{"x", float_list({1, 2})}, {"y", integer_list({i})}}));
  return records;
}

/// The label of each record, or -1 if it cannot be read.
Numbers readable(const data::Source& source) {
  Numbers labels(source.size(), -1);
  for (std::int64_t i = 0; i < source.size(); ++i) {
    try {
      labels[i] = source.read(i, 1).at("y").item();
    } catch (const DataError& error) {
      EXPECT_TRUE(contains(error.what(), "record " + std::to_string(i) + " at byte"));
    }
  }
  return labels;
}

TEST_F(TfRecord, TheChecksumIsThePublishedOne) {
  EXPECT_EQ(formats::masked_crc32c("123456789"), 0xC78AB0E5);
}

TEST_F(TfRecord, ShardsMayBePlainGzipZlibOrEmpty) {
  const std::vector paths = {folder.write("a", deflated(framed(numbered(0, 2)), true)),
                             folder.write("b", ""), folder.write("c", framed(numbered(2, 3))),
                             folder.write("d", deflated("", true)),
                             folder.write("e", deflated(framed(numbered(3, 5)), false))};
  const data::Source source = data::open_tfrecords("all", paths, {});
  EXPECT_EQ(all_of(source, "y"), (Numbers{0, 1, 2, 3, 4}));
  EXPECT_EQ(source.reader().place_of(3), paths[4].string() + ": record 0 at byte 0");
  for (const int i : {0, 2, 4}) EXPECT_TRUE(data::is_tfrecord(paths[i]));
  EXPECT_FALSE(data::is_tfrecord(folder.write("f", deflated("some other text, compressed", true))));
  EXPECT_FALSE(data::is_tfrecord(folder.path()));
  EXPECT_ERROR(DataError, open({}), "there are no records");
  EXPECT_ERROR(DataError, open_file("a,b\n1,2\n3,4\n5,6\n"), "or this is not a TFRecord file");
}

TEST_F(TfRecord, ALengthThatLooksLikeCompressionIsPlain) {
  for (const int length : {0x8B1F, 0x9C78}) {
    const auto path = folder.write("a", framed({std::string(length, 'a')}));
    EXPECT_EQ(formats::tfrecord_compression(path), formats::Compression::none);
  }
}

TEST_F(TfRecord, ThousandsOfShardsHoldNoFilesOpen) {
  std::vector<std::filesystem::path> paths;
  Numbers expected;
  for (int i = 0; i < 2000; ++i) {
    const std::string bytes = framed(numbered(i, i + 1));
    paths.push_back(folder.write(std::to_string(i), i % 10 == 0 ? deflated(bytes, true) : bytes));
    expected.push_back(i);
  }
  const std::int64_t files = open_file_count();
  const data::Source source = data::open_tfrecords("all", paths, {});
  EXPECT_EQ(all_of(source, "y"), expected);
  EXPECT_EQ(open_file_count(), files);
  folder.write("7", framed(numbered(0, 2)));
  EXPECT_ERROR(DataError, source.read(7, 1), "has changed since the file was opened");
}

TEST_F(TfRecord, EveryFlippedByteCostsItsRecordAndNoOther) {
  const std::string sound = framed(numbered(0, 3));
  const std::size_t each = sound.size() / 3;
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string bytes = sound;
    bytes[i] ^= 0x40;
    const std::string place = "a.tfrecord: record " + std::to_string(i / each) + " at byte " +
                              std::to_string(i / each * each);
    const std::string problem =
        i % each < 12 ? " has a length that fails its checksum"
                      : " fails its checksum; set data.on_error = \"skip\" to go on without it";
    EXPECT_ERROR(DataError, open_file(bytes).read(0, 3), place + problem);
    Numbers expected = {0, 1, 2};
    expected[i / each] = -1;
    EXPECT_EQ(readable(open_file(bytes, {.on_error = kSkip})), expected) << i;
  }
}

TEST_F(TfRecord, WhatPrecedesACutIsKeptWhenSkipping) {
  const std::string bytes = framed(numbered(0, 3));
  EXPECT_ERROR(DataError, open_file(bytes.substr(0, bytes.size() - 1)), "is cut short; set");
  const data::Source cut = open_file(bytes.substr(0, bytes.size() / 3 + 5), {.on_error = kSkip});
  EXPECT_EQ(readable(cut), (Numbers{0, -1}));
  EXPECT_TRUE(contains(cut.notes().at(0), "is cut short; gave up 5 bytes"));
  for (const bool is_gzip : {false, true}) {
    std::string packed = deflated(bytes, is_gzip);
    packed.resize(packed.size() - 2);
    EXPECT_TRUE(data::is_tfrecord(folder.write("cut", packed)));
    EXPECT_ERROR(DataError, open_file(packed), "stream does not end; set data.on_error");
    EXPECT_EQ(readable(open_file(packed, {.on_error = kSkip})), (Numbers{0, 1, 2}));
  }
}

TEST_F(TfRecord, RecordsThatAreNoExamplesAreExplained) {
  EXPECT_ERROR(DataError, open({"plain text"}).fields(), "record 0 at byte 0: it is not a Tensor");
}

TEST_F(TfRecord, ImageFilesStayEncodedAndTextLabelsBecomeSortedClasses) {
  const auto photo = [](const std::string& file, const std::string& label) {
    return example(
        {{"photo", bytes_list(file)}, {"file", bytes_list("a.png")}, {"label", bytes_list(label)}});
  };
  const data::Source source =
      open({photo(flat_png(2, 1, {7}), "dog"), photo(flat_png(1, 1, {1, 2, 3}), "cat")});
  EXPECT_EQ(fields(source), "x u8 [?, 1, 3], y i32 []");
  EXPECT_EQ(source.classes(), (Texts{"cat", "dog"}));
  EXPECT_EQ(all_of(source, "y"), (Numbers{1, 0}));
  EXPECT_EQ(numbers(data::read_sample(source, {0}).at("x")), Numbers(6, 7));
  EXPECT_EQ(source.notes().at(0), "x u8 [?, 1, 3]: feature \"photo\", an image file");
  EXPECT_EQ(source.notes().at(2), "no field: file");
  data::Preprocessing grey;
  grey.edit<data::PictureDecoding>().channels = 1;
  EXPECT_EQ(fields(source.reader().reinterpreted(grey)), "x u8 [?, 1, 1], y i32 []");
}

TEST_F(TfRecord, AFirstRecordWithoutASoundImageDoesNotDecideWhatTheOthersHold) {
  const auto photo = [](const std::string& file, int label) {
    return example({{"image", bytes_list(file)},
                    {"height", integer_list({2})},
                    {"width", integer_list({2})},
                    {"label", integer_list({label})}});
  };
  const std::string png = flat_png(2, 2, {7});
  for (const std::string& first : Texts{"", "not found", "\1\2\3", png.substr(0, 12)}) {
    const data::Source source = open({photo(first, 0), photo(png, 1), photo(png, 2)});
    EXPECT_EQ(fields(source), "x u8 [2, 2, 1], y i32 []");
    EXPECT_EQ(readable(source), (Numbers{-1, 1, 2}));
  }
}

TEST_F(TfRecord, BarePixelsTakeTheirSizesFromTheRecordOrTheUserAndNeverAGuess) {
  const std::string bytes = bytes_list("\1\2\3\4\5\6");
  const std::string one = integer_list({1});
  const std::string two = integer_list({2});
  EXPECT_EQ(fields(open({example({{"image_raw", bytes}, {"height", two}, {"width", one}})})),
            "x u8 [2, 1, 3]");
  EXPECT_EQ(fields(open({example({{"pixels", float_list({1, 2})},
                                  {"shape", integer_list({1, 2, 1})},
                                  {"image/class/label", one}})})),
            "x f32 [1, 2, 1], y i32 []");
  const Records unsized = {example({{"img_raw", bytes}, {"label", two}})};
  EXPECT_ERROR(DataError, open(unsized).fields(), "set data.shape");
  EXPECT_ERROR(DataError, open(unsized, {.shape = {2, 2}}).fields(),
               "has 6 bytes, but the shape [2, 2, 1] takes 4");
  const data::Source sized = open(unsized, {.shape = {2, 3}});
  EXPECT_EQ(fields(sized), "x u8 [2, 3, 1], y i32 []");
  EXPECT_EQ(all_of(sized, "x"), (Numbers{1, 2, 3, 4, 5, 6}));
}

TEST_F(TfRecord, OtherDataIsReadAsTheTrainingDataWasAndMayLackTargets) {
  const std::string bytes = bytes_list("\1\2\3\4");
  const Records records = {
      example({{"img", bytes}, {"age", float_list({30})}, {"size", integer_list({4})}})};
  EXPECT_ERROR(DataError, open(records, {.target = {"aeg"}}).fields(), "did you mean \"age\"");
  const data::Source train = open(records, {.target = {"size", "age"}, .shape = {2, 2}});
  EXPECT_EQ(all_of(train, "y"), (Numbers{4, 30}));
  const data::Preprocessing& preprocessing = data::preprocessing_of(train);
  EXPECT_EQ(fields(open(records).reader().reinterpreted(preprocessing)), fields(train));
  EXPECT_EQ(fields(open({example({{"img", bytes}})}).reader().reinterpreted(preprocessing)),
            "x u8 [2, 2, 1]");
}

TEST_F(TfRecord, SequencesAndUnevenListsArePaddedAndHaveLengths) {
  const auto clip = [](const Records& frames, const std::vector<std::int64_t>& words) {
    return example({{"rate", float_list({8})}, {"words", integer_list(words)}},
                   {{"frames", frames}});
  };
  const data::Source source =
      open({clip({}, {5}), clip({float_list({1, 2}), float_list({3, 4})}, {6, 7, 8})});
  EXPECT_EQ(fields(source),
            "frames f32 [2, 2], frames_length i32 [], rate f32 [], words i32 [3], "
            "words_length i32 []");
  EXPECT_EQ(all_of(source, "frames"), (Numbers{0, 0, 0, 0, 1, 2, 3, 4}));
  EXPECT_EQ(all_of(source, "frames_length"), (Numbers{0, 2}));
  EXPECT_EQ(all_of(source, "words"), (Numbers{5, 0, 0, 6, 7, 8}));
  EXPECT_EQ(all_of(source, "words_length"), (Numbers{1, 3}));
}

TEST_F(TfRecord, ALoneSequenceIsTheInputAndKeepsItsTrainedLength) {
  const auto sentence = [](int length) {
    return example({{"label", integer_list({1})}},
                   {{"tokens", Records(length, integer_list({9}))}});
  };
  const data::Source train = open({sentence(1), sentence(3)});
  EXPECT_EQ(fields(train), "x i32 [3], x_length i32 [], y i32 []");
  const data::Source other =
      open({sentence(2), sentence(4)}).reader().reinterpreted(data::preprocessing_of(train));
  EXPECT_EQ(numbers(other.read(0, 1).at("x")), (Numbers{9, 9, 0}));
  EXPECT_ERROR(DataError, other.read(1, 1), "cannot be padded to i32 [3]");
}

TEST_F(TfRecord, AMissingFeatureOrAHugeIntegerNamesItsRecord) {
  Records records = numbered(0, 1);
  records.push_back(example({{"x", float_list({1, 2})}}));
  records.push_back(example({{"x", float_list({1, 2})}, {"y", integer_list({1LL << 40})}}));
  EXPECT_EQ(readable(open(records)), (Numbers{0, -1, -1}));
  EXPECT_ERROR(DataError, open(records).read(1, 1), "it has no feature \"y\"");
}

TEST_F(TfRecord, ScalarsAreATable) {
  Records records;
  for (int i = 0; i < 12; ++i) {
    std::map<std::string, std::string> features = {{"label", bytes_list(i % 2 == 0 ? "no" : "yes")},
                                                   {"town", bytes_list(i % 3 == 0 ? "A" : "B")}};
    if (i > 0) features["weight"] = float_list({0.5F + static_cast<float>(i % 5)});
    records.push_back(example(features));
  }
  const data::Source source = open(records);
  EXPECT_EQ(source.format(), "tfrecord");
  EXPECT_EQ(source.classes(), (Texts{"no", "yes"}));
  EXPECT_EQ(numbers(source.read(0, 3).at("y")), (Numbers{0, 1, 0}));
  EXPECT_EQ(source.fields()[0].shape.size(),
            open(records, {.ignore = {"weight"}}).fields()[0].shape.size() + 1);
  records[0] = example({{"label", bytes_list("no")}, {"town", bytes_list("K\xF6ln")}});
  EXPECT_ERROR(DataError, open(records).fields(), "feature \"town\" is not UTF-8 text");
  EXPECT_EQ(open(records, {.on_error = kSkip}).classes(), source.classes());
  EXPECT_ERROR(ArgumentError, open(numbered(0, 1), {.ignore = {"x"}}), "these are not");
}

TEST_F(TfRecord, ThePenguinsOfTfxAreATable) {
  const std::filesystem::path path = foreign_record_file("tfrecord/penguins.tfrecord.gz");
  if (path.empty()) GTEST_SKIP() << "COVEY_TEST_DATA is not set";
  const data::Source source = data::open_tfrecords(path, {path}, {.target = {"species"}});
  EXPECT_EQ(source.read(0, 100).at("x").shape(), (Shape{100, 4}));
}

}  // namespace
}  // namespace covey::test
