// The formats that `open` knows, and the kinds of data.

#include <array>

#include "data/arrays/array_files.h"
#include "data/images/image_files.h"
#include "data/modality.h"
#include "data/records/records.h"
#include "data/tables/columns.h"
#include "data/tables/csv_table.h"
#include "data/text/text_files.h"

namespace covey::data {
namespace {

/// Those that are sure of their files come before those that take whatever is left.
constexpr auto kOpeners = std::array{
    Opener{"LMDB", try_lmdb},
    Opener{"", try_column_file},
    Opener{"TFRecord", try_tfrecords},
    Opener{"IDX, npz, npy", try_array_file},
    Opener{"", try_text_files},
    Opener{"a picture", try_pictures},
    Opener{"", try_damaged_tfrecord},
    Opener{"a list of pictures", try_picture_list},
    Opener{"CSV", try_csv},
};

constexpr auto kModalities =
    std::array{&kTableModality, &kArrayModality, &kRecordModality, &kImageModality};

}  // namespace

std::span<const Opener> openers() { return kOpeners; }
std::span<const Modality* const> modalities() { return kModalities; }

}  // namespace covey::data
