#pragma once

// Arrays that stay as their file has them, and are converted sample by sample.

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "data/sample_reader.h"
#include "formats/array_layout.h"
#include "formats/storage.h"

namespace covey::data {

/// Row-major elements, from `offset` on.
struct StoredArray {
  formats::ArrayLayout layout;
  std::shared_ptr<const formats::Storage> storage;
  std::int64_t offset = 0;
};

using StoredArrays = std::map<std::string, StoredArray>;

/// The rest of `stream`: where it lies, if that is in a `plain_file`, and else a copy, which is in
/// memory if it is no larger than `memory_bytes`.
StoredArray store_array(formats::ByteStream& stream, const formats::ArrayLayout& layout,
                        const std::filesystem::path& plain_file, std::int64_t memory_bytes);

/// The fields that `make_array_source` would make of them.
std::vector<Field> fields_of(const StoredArrays& arrays, const std::string& name);

/// Throws unless `schema` has a field for each array, whose samples are as large.
Source make_stored_source(const StoredArrays& arrays, Schema schema, const std::string& name,
                          const Format& format);

}  // namespace covey::data
