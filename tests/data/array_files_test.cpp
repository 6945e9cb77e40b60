#include "data/arrays/array_files.h"

#include <random>

#include "data/sample_reader.h"
#include "formats/storage.h"
#include "support/records.h"

namespace covey::test {
namespace {

using namespace std::string_literals;

std::string npy(const std::string& type, const std::string& shape, const std::string& elements,
                bool is_column_major = false) {
  const std::string header = "{'descr': '" + type + "', 'shape': " + shape +
                             ", 'fortran_order': " + (is_column_major ? "True}" : "False}");
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + elements;
}

void expect_the_same_in_any_memory(const std::filesystem::path& path) {
  const data::Source whole = data::open_arrays(data::Location(path));
  for (const std::int64_t memory : {1, 50}) {
    const data::Source stored = data::open_arrays(data::Location(path), memory);
    EXPECT_EQ(stored.format(), whole.format());
    EXPECT_EQ(data::describe_fields(stored.fields()), data::describe_fields(whole.fields()));
    EXPECT_TRUE(same_bits(stored.read(0, stored.size()), whole.read(0, whole.size())));
  }
}

TEST(ArrayFiles, NpyOfAnyTypeAndOrderIsTheSameInMemoryInPlaceAndSpooled) {
  const Folder folder;
  std::mt19937 random(3);
  for (const std::string type : {"|u1", "|i1", "|b1", ">i2", "<u2", "<f2", ">f4", "<f4", "<i8"}) {
    for (const std::string shape : {"(42,)", "(7, 6)", "(7, 2, 3)"}) {
      std::string elements(std::size_t{42} * (type[2] - '0'), '\0');
      for (std::size_t i = 0; i < elements.size(); i += type == "<i8" ? 8 : 1)
        elements[i] = static_cast<char>(random() % 60);
      for (const bool is_column_major : {false, true}) {
        const std::string bytes = npy(type, shape, elements, is_column_major);
        expect_the_same_in_any_memory(folder.write("plain", bytes));
        expect_the_same_in_any_memory(folder.write("packed", deflated(bytes, true)));
        expect_the_same_in_any_memory(folder.write_zip("archive", {{"a.npy", bytes}}));
      }
    }
  }
}

TEST(ArrayFiles, RandomIdxComesBackWhereverItIsKept) {
  const Folder folder;
  for (unsigned seed = 1; seed < 12; ++seed) {
    const NamedTensors arrays = banded_images(seed, 2 + seed, seed);
    folder.write("labels.gz", deflated(idx_bytes(arrays.at("y")), true));
    const auto path = folder.write("images", idx_bytes(arrays.at("x")));
    expect_the_same_in_any_memory(path);
    EXPECT_EQ(all_of(data::open_arrays(data::Location(path), 1), "x"), numbers(arrays.at("x")));
    EXPECT_EQ(all_of(data::open_arrays(data::Location(path), 1), "y"), numbers(arrays.at("y")));
  }
}

TEST(ArrayFiles, AllSamplesDecideWhetherTargetsAreFlagsOrPixels) {
  const Folder folder;
  for (const std::string& last : {"\1"s, "\2"s}) {
    const std::string y = npy("|u1", "(3, 2)", "\0\1\1\0\0"s + last);
    expect_the_same_in_any_memory(folder.write_zip("a", {{"x.npy", y}, {"y.npy", y}}));
  }
}

TEST(ArrayFiles, DamageIsFoundInLargeArraysToo) {
  const Folder folder;
  const auto open = [&](const std::string& bytes) {
    return data::open_arrays(data::Location(folder.write("a", bytes)), 1);
  };
  const std::string sound = npy("|u1", "(2, 2)", "abcd");
  for (const std::string& bytes : {sound.substr(0, sound.size() - 1), sound + "e"}) {
    EXPECT_ERROR(DataError, open(bytes), "/a: the file is");
    EXPECT_ERROR(DataError, open(deflated(bytes, true)), "/a: the file is");
  }
  EXPECT_ERROR(DataError, open(npy("<f4", "()", "abcd")), "it is one number");
  EXPECT_ERROR(DataError, open(npy("<i8", "(1,)", "abcdefgh")).read(0, 1), "/a: sample 0: ");
  const data::Source source = open(sound);
  std::filesystem::resize_file(folder / "a", sound.size() - 1);
  EXPECT_ERROR(DataError, source.read(1, 1), "the file has changed since it was opened");
  const auto uneven =
      folder.write_zip("b", {{"x.npy", sound}, {"y.npy", npy("|u1", "(3,)", "abc")}});
  EXPECT_ERROR(DataError, data::open_arrays(data::Location(uneven), 1),
               "\"x\" has 2 samples, but \"y\" has 3");
}

TEST(ArrayFiles, StringsInAnNpzAreLeftOutUnlessTheyAreNeeded) {
  const Folder folder;
  const std::string numbers = npy("|u1", "(2,)", "ab");
  const std::string strings = npy("|S1", "(2,)", "ab");
  const data::Source source = data::open_arrays(data::Location(folder.write_zip(
      "a", {{"images.npy", numbers}, {"labels.npy", numbers}, {"names.npy", strings}})));
  EXPECT_EQ(data::describe_fields(source.fields()), "x i32 [], y i32 []");
  EXPECT_EQ(source.notes().at(0), "left out, as they are not numbers: names");
  EXPECT_ERROR(DataError,
               data::open_arrays(
                   data::Location(folder.write_zip("b", {{"x.npy", numbers}, {"y.npy", strings}}))),
               "array \"y\": the array's type");
  EXPECT_ERROR(DataError,
               data::open_arrays(data::Location(folder.write_zip("c", {{"names.npy", strings}}))),
               "is not a number");
}

TEST(Spool, GivesBackAnyRangeAndLeavesNoFile) {
  const Folder folder;
  std::mt19937 random(5);
  formats::Spool spool(100, folder.path());
  std::string all;
  for (int round = 0; round < 200; ++round) {
    const std::string piece(random() % 40, static_cast<char>(round));
    spool.append(piece);
    all += piece;
    const auto offset = static_cast<std::int64_t>(random() % (all.size() + 1));
    EXPECT_EQ(spool.read_string(offset, 300), all.substr(offset, 300));
  }
  EXPECT_TRUE(folder.list().empty());
}

}  // namespace
}  // namespace covey::test
