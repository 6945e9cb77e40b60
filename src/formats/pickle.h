#pragma once

// Python's pickle, protocols 2 to 4, as NumPy writes an array of arrays. It is read as data:
// nothing that it names is looked up or called, and a name that such an array does not need is
// refused.

#include <string_view>
#include <vector>

#include "covey/tensor.h"

namespace covey::formats {

std::vector<Tensor> decode_pickled_arrays(std::string_view bytes);

}  // namespace covey::formats
