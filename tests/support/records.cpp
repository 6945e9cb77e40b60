#include "support/records.h"

#include <lmdb.h>
#include <zlib.h>

#include <cstdlib>

#include "data/sample_reader.h"
#include "formats/image.h"

namespace covey::test {
namespace {

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 128; value /= 128) bytes += static_cast<char>(value % 128 + 128);
  return bytes + static_cast<char>(value);
}

template <class Number>
std::string stored(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

/// Bit by bit.
std::string checksum(const std::string& bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82F63B78U);
  }
  return stored<std::uint32_t>((~crc >> 15U | ~crc << 17U) + 0xA282EAD8U);
}

void check(int status) {
  if (status != 0) throw Error(mdb_strerror(status));
}

}  // namespace

std::string integer_field(int number, std::int64_t value) {
  return varint(std::uint64_t{8} * number) + varint(value);
}

std::string bytes_field(int number, const std::string& bytes) {
  return varint(std::uint64_t{8} * number + 2) + varint(bytes.size()) + bytes;
}

std::string float_bytes(const std::vector<float>& values) {
  std::string bytes;
  for (const float value : values) bytes += stored(value);
  return bytes;
}

std::string raw_datum(int channels, int height, int width, const std::string& planes, int label) {
  return integer_field(1, channels) + integer_field(2, height) + integer_field(3, width) +
         bytes_field(4, planes) + integer_field(5, label);
}

std::string encoded_datum(const std::string& file, int label) {
  return bytes_field(4, file) + integer_field(5, label) + integer_field(7, 1);
}

std::filesystem::path put_lmdb(const std::filesystem::path& path,
                               const std::vector<std::string>& values, int first_key) {
  std::filesystem::create_directories(path);
  MDB_env* environment = nullptr;
  MDB_txn* transaction = nullptr;
  MDB_dbi database = 0;
  check(mdb_env_create(&environment));
  check(mdb_env_set_mapsize(environment, std::size_t{1} << 28U));
  check(mdb_env_open(environment, path.c_str(), MDB_NOSYNC | MDB_NOLOCK, 0644));
  check(mdb_txn_begin(environment, nullptr, 0, &transaction));
  check(mdb_dbi_open(transaction, nullptr, 0, &database));
  // Backwards, so that the order of the pages is not that of the keys.
  for (int i = static_cast<int>(values.size()) - 1; i >= 0; --i) {
    std::string name = std::to_string(1'000'000 + first_key + i);
    std::string bytes = values[i];
    MDB_val key{name.size(), name.data()};
    MDB_val value{bytes.size(), bytes.data()};
    check(mdb_put(transaction, database, &key, &value, 0));
  }
  check(mdb_txn_commit(transaction));
  mdb_env_close(environment);
  return path;
}

std::string bytes_list(const std::string& value) { return bytes_field(1, bytes_field(1, value)); }

std::string float_list(const std::vector<float>& values) {
  return bytes_field(2, bytes_field(1, float_bytes(values)));
}

std::string integer_list(const std::vector<std::int64_t>& values) {
  std::string unpacked;
  for (const std::int64_t value : values) unpacked += integer_field(1, value);
  return bytes_field(3, unpacked);
}

std::string example(const std::map<std::string, std::string>& features,
                    const std::map<std::string, std::vector<std::string>>& sequences) {
  std::string context;
  for (const auto& [name, feature] : features)
    context += bytes_field(1, bytes_field(1, name) + bytes_field(2, feature));
  std::string lists;
  for (const auto& [name, steps] : sequences) {
    std::string list;
    for (const std::string& step : steps) list += bytes_field(1, step);
    lists += bytes_field(1, bytes_field(1, name) + bytes_field(2, list));
  }
  return bytes_field(1, context) + (lists.empty() ? "" : bytes_field(2, lists));
}

std::string framed(const std::vector<std::string>& records) {
  std::string file;
  for (const std::string& record : records) {
    const std::string length = stored<std::uint64_t>(record.size());
    file += length + checksum(length) + record + checksum(record);
  }
  return file;
}

std::string deflated(const std::string& bytes, bool is_gzip) {
  z_stream stream{};
  deflateInit2(&stream, 6, Z_DEFLATED, is_gzip ? 31 : 15, 8, Z_DEFAULT_STRATEGY);
  std::string input = bytes;
  std::string output(deflateBound(&stream, bytes.size()) + 32, '\0');
  stream.next_in = reinterpret_cast<Bytef*>(input.data());
  stream.avail_in = input.size();
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = output.size();
  EXPECT_EQ(deflate(&stream, Z_FINISH), Z_STREAM_END);
  output.resize(stream.total_out);
  deflateEnd(&stream);
  return output;
}

std::string flat_png(std::int64_t height, std::int64_t width, const std::vector<int>& colour) {
  std::vector<std::uint8_t> pixels;
  for (std::int64_t i = 0; i < height * width; ++i)
    pixels.insert(pixels.end(), colour.begin(), colour.end());
  return formats::encode_png(Tensor({height, width, std::ssize(colour)}, pixels));
}

Numbers all_of(const data::Source& source, const std::string& field) {
  return numbers(data::read_samples(source, 0, source.size(), {field}).at(field));
}

std::filesystem::path foreign_record_file(const std::string& name) {
  const char* folder = std::getenv("COVEY_TEST_DATA");
  return folder == nullptr ? std::filesystem::path() : std::filesystem::path(folder) / name;
}

}  // namespace covey::test
