#include "formats/image.h"

#include "base/fail.h"

namespace covey::formats {

Tensor decode_image(std::string_view, std::int64_t) { fail<DataError>("images are not read"); }

}  // namespace covey::formats
