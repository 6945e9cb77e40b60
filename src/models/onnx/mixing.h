#pragma once

#include <vector>

#include "formats/onnx.h"

namespace covey::onnx {

/// One file whose outputs are the sums of those of `files`, each times its share. They must have
/// equal outputs. An input of one name is shared, and all other names get "0/", "1/" and so on
/// before them. The mix of one file is that file.
formats::OnnxFile mix_files(std::vector<formats::OnnxFile> files,
                            const std::vector<double>& shares);

}  // namespace covey::onnx
