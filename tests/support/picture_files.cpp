#include "support/picture_files.h"

#include <cmath>

#include "formats/image.h"

namespace covey::test {

std::string picture(int level, std::int64_t height, std::int64_t width, std::int64_t channels,
                    unsigned seed) {
  Numbers pixels = numbers(random_floats({height, width, channels}, seed, level - 4, level + 4));
  for (double& pixel : pixels) pixel = std::round(pixel);
  return formats::encode_png(Tensor({height, width, channels}, pixels).to(DType::u8));
}

std::filesystem::path write_picture_folder(const Folder& folder, const std::string& name, int count,
                                           bool mixed) {
  for (const auto& [label, level] : {std::pair{"dark", 20}, {"light", 230}, {"medium", 128}}) {
    for (int i = 0; i < count; ++i) {
      folder.write(name + "/" + label + "/" + std::to_string(i) + ".png",
                   mixed ? picture(level, 10 + i % 3, 14 - i % 4, i % 2 == 0 ? 1 : 3, i)
                         : picture(level, 8, 8, 3, i));
    }
  }
  return folder / name;
}

}  // namespace covey::test
