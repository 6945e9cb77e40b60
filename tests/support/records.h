#pragma once

// Record files, made without the encoders under test.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "support/samples.h"

namespace covey::test {

/// Protobuf fields.
std::string integer_field(int number, std::int64_t value);
std::string bytes_field(int number, const std::string& bytes);
std::string float_bytes(const std::vector<float>& values);

std::string raw_datum(int channels, int height, int width, const std::string& planes, int label);
std::string encoded_datum(const std::string& file, int label);

/// Commits `values` through liblmdb to the database in the folder `path`, which may be new.
std::filesystem::path put_lmdb(const std::filesystem::path& path,
                               const std::vector<std::string>& values, int first_key = 0);

/// TensorFlow's Features.
std::string bytes_list(const std::string& value);
std::string float_list(const std::vector<float>& values);
std::string integer_list(const std::vector<std::int64_t>& values);

std::string example(const std::map<std::string, std::string>& features,
                    const std::map<std::string, std::vector<std::string>>& sequences = {});

/// A TFRecord file.
std::string framed(const std::vector<std::string>& records);

/// By zlib, as GZIP or else as ZLIB.
std::string deflated(const std::string& bytes, bool is_gzip);

/// A PNG of one level, or colour.
std::string flat_png(std::int64_t height, std::int64_t width, const std::vector<int>& colour);

/// All values of a field.
Numbers all_of(const data::Source& source, const std::string& field);

/// A file in $COVEY_TEST_DATA, or nothing if that is not set.
std::filesystem::path foreign_record_file(const std::string& name);

}  // namespace covey::test
