#include <array>
#include <random>

#include <cstdlib>

#include "base/file.h"
#include "formats/idx.h"
#include "formats/npy.h"
#include "formats/npz.h"
#include "formats/safetensors.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using namespace std::string_literals;

class Formats : public testing::Test {
 protected:
  Tensor read_idx(const std::string& bytes) const {
    return formats::read_idx(*formats::open_stream(folder.write("file", bytes)));
  }
  Tensor read_npy(const std::string& bytes) const {
    return formats::read_npy(*formats::open_stream(folder.write("file", bytes)));
  }

  /// By the gzip program.
  std::string gzipped(const std::string& bytes) const {
    EXPECT_EQ(std::system(("gzip -f " + folder.write("plain", bytes).string()).c_str()), 0);
    return read_file(folder / "plain.gz");
  }

  Folder folder;
};

std::string npy(const std::string& descr, const std::string& shape, const std::string& data,
                const std::string& order = "False") {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY\x01\0"s + static_cast<char>(header.size()) + '\0' + header + data;
}

void expect_every_cut_refused(const std::string& bytes,
                              const std::function<void(const std::string&)>& read) {
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    EXPECT_THROW(read(bytes.substr(0, length)), DataError) << "cut to " << length;
  }
}

TEST_F(Formats, IdxIsBigEndianPlainOrInGzipMembers) {
  const std::string shorts = "\0\0\x0B\x02\0\0\0\x02\0\0\0\x01\x01\x02\xFF\xFE"s;
  for (const std::string& bytes :
       {shorts, gzipped(shorts), gzipped(shorts.substr(0, 7)) + gzipped(shorts.substr(7))}) {
    EXPECT_EQ(read_idx(bytes).shape(), (Shape{2, 1}));
    EXPECT_EQ(numbers(read_idx(bytes)), (Numbers{258, -2}));
  }
  EXPECT_EQ(numbers(read_idx("\0\0\x0D\x01\0\0\0\x01\x3F\xC0\0\0"s)), Numbers{1.5});
}

TEST_F(Formats, DamagedIdxIsRefused) {
  const std::string bytes = idx_bytes(banded_images(2, 3).at("x"));
  expect_every_cut_refused(bytes, [&](const std::string& cut) { read_idx(cut); });
  std::string packed = gzipped(bytes);
  expect_every_cut_refused(packed, [&](const std::string& cut) { read_idx(cut); });
  packed[packed.size() - 6] ^= 1;
  EXPECT_ERROR(DataError, read_idx(packed), "fails its checksum");
  EXPECT_ERROR(DataError, read_idx(bytes + "x"), "more bytes follow");
  EXPECT_ERROR(DataError, read_idx(gzipped("\0\0\x08\x02\x7F\0\0\0\0\x01\0\0"s)), "cannot hold");
}

TEST_F(Formats, NpyMayHaveAnyNumberTypeAndOrder) {
  EXPECT_EQ(numbers(read_npy(npy("'|u1'", "(2, 3)", "\1\4\2\5\3\6", "True"))),
            (Numbers{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(numbers(read_npy(npy("'>i4'", "(1,)", "\xFF\xFF\xFF\xFD"))), Numbers{-3});
  EXPECT_EQ(numbers(read_npy(npy("'<f2'", "(3L,)", "\0\x3E\0\xC0\1\0"s))),
            (Numbers{1.5, -2, 0x1p-24}));
  EXPECT_EQ(numbers(read_npy(npy("'|b1'", "(2,)", "\0\7"s))), (Numbers{0, 1}));
  EXPECT_EQ(read_npy(npy("'<u2'", "()", "\1\1")).item(), 257);
}

TEST_F(Formats, NpyThatIsNotNumbersIsExplained) {
  EXPECT_ERROR(DataError, read_npy(npy("'|O'", "(1,)", "")),
               "pickled Python objects, which are never loaded");
  EXPECT_ERROR(DataError, read_npy(npy("'<U3'", "(1,)", "")), "'<U3', is not a number");
  EXPECT_ERROR(DataError, read_npy(npy("[('a', '<f4')]", "(1,)", "")), "a record");
  EXPECT_ERROR(DataError, read_npy(npy("'<f4'", "(-1,)", "")), "shape is damaged");
  expect_every_cut_refused(npy("'<f4'", "(1,)", "abcd"),
                           [&](const std::string& cut) { read_npy(cut); });
}

TEST_F(Formats, TensorsOfEveryTypeSurviveNpzAndSafetensors) {
  NamedTensors tensors = {{"a/scalar", Tensor::scalar(1.5F)},
                          {"empty", Tensor(DType::f32, {0, 3})}};
  for (const DType dtype :
       {DType::f32, DType::f64, DType::i32, DType::i64, DType::u8, DType::boolean}) {
    tensors[to_string(dtype)] = Tensor({1, 3}, {1, 0, 1}).to(dtype);
  }
  EXPECT_TRUE(same_bits(formats::read_npz(folder.write_npz("a.npz", tensors)), tensors));
  EXPECT_TRUE(
      same_bits(formats::decode_safetensors(formats::encode_safetensors(tensors)), tensors));
  expect_every_cut_refused(formats::encode_safetensors(tensors),
                           [](const std::string& cut) { formats::decode_safetensors(cut); });
}

TEST_F(Formats, DamagedNpzIsRefused) {
  std::string bytes = read_file(folder.write_npz("a.npz", {{"x", random_floats({20}, 1)}}));
  expect_every_cut_refused(
      bytes, [&](const std::string& cut) { formats::read_npz(folder.write("cut", cut)); });
  bytes[150] ^= 1;
  EXPECT_ERROR(DataError, formats::read_npz(folder.write("flipped", bytes)),
               "array \"x\": the file is");
  EXPECT_ERROR(DataError, formats::read_npz(folder.write_zip("b.zip", {{"a.txt", "text"}})),
               "holds no .npy arrays");
}

TEST_F(Formats, SafetensorsHasItsPublishedLayout) {
  const std::string header = R"({"w":{"dtype":"I32","shape":[2],"data_offsets":[0,8]}}  )";
  EXPECT_EQ(formats::encode_safetensors({{"w", Tensor({2}, {1, 2})}}),
            "\x38\0\0\0\0\0\0\0"s + header + "\1\0\0\0\2\0\0\0"s);
}

TEST_F(Formats, SafetensorsRoundTripsSeededTensorsAndMetadata) {
  constexpr auto kTypes =
      std::array{DType::f32, DType::i32, DType::u8, DType::boolean, DType::f64, DType::i64};
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    NamedTensors tensors;
    for (unsigned count = 1 + random() % 4; count > 0; --count) {
      Shape shape;
      for (unsigned rank = random() % 4; rank > 0; --rank)
        shape = shape.joined({static_cast<std::int64_t>(random() % 4)});
      std::vector<std::int32_t> bits(shape.size());
      for (std::int32_t& bit : bits) bit = static_cast<std::int32_t>(random() % 2);
      tensors["é/\"" + std::to_string(random())] =
          Tensor(shape, bits).to(kTypes[random() % kTypes.size()]);
    }
    const formats::Metadata metadata = {{"round", std::to_string(round)}};
    formats::Metadata found;
    EXPECT_TRUE(same_bits(
        formats::decode_safetensors(formats::encode_safetensors(tensors, metadata), &found),
        tensors));
    EXPECT_EQ(found, metadata);
  }
}

}  // namespace
}  // namespace covey::test
