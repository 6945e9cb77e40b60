// The image transforms in a saved model, which are then applied to a small image.

#include <cstdint>

#include "data/images/inference.h"
#include "data/images/recipe.h"
#include "formats/json.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  using namespace covey;
  try {
    const data::ImageRecipe recipe =
        formats::read_json({reinterpret_cast<const char*>(bytes), size}, data::recipe_from_json);
    Size2d reached(9, 14);
    const Tensor image(recipe.dtype, {reached.height, reached.width, 3});
    for (const data::Transform& transform : recipe.transforms) {
      reached = data::size_after(transform, reached);
      // Larger pictures only make the search slow.
      if (reached.height * reached.width > 1 << 16) return 0;
    }
    data::transform_image(image, recipe.transforms);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
