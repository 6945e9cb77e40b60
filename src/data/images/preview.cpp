#include "data/images/preview.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "base/integers.h"
#include "base/random.h"
#include "data/images/canvas.h"
#include "data/images/inference.h"
#include "data/images/recipe.h"
#include "data/sample_reader.h"

namespace covey::data {
namespace {

constexpr std::int64_t kAcross = 8;
constexpr std::int64_t kTile = 128;
constexpr std::int64_t kGap = 4;
constexpr std::uint8_t kBackground = 224;

/// One sample from each of some equal stretches, since sets are often sorted by class.
std::vector<Visit> choose_visits(const Source& source, std::int64_t seed) {
  const bool has_draws = source.reader().schema().is_random;
  const std::int64_t count = std::min(source.size(), has_draws ? kAcross : kAcross * kAcross);
  const std::uint64_t key = derive_key(seed, "preview");
  std::vector<Visit> visits;
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * source.size() / count;
    const std::uint64_t length = (i + 1) * source.size() / count - first;
    const std::uint64_t own_key = derive_key(key, i);
    const auto index = static_cast<std::int64_t>(first + own_key % length);
    visits.push_back({index});
    for (std::int64_t draw = 1; has_draws && draw < kAcross; ++draw)
      visits.push_back({index, derive_key(own_key, draw)});
  }
  return visits;
}

/// Small images are magnified a whole number of times, which shows their pixels as they are.
Tensor fitted(const Tensor& image) {
  Canvas canvas(image);
  const auto [height, width] = canvas.size();
  const std::int64_t longer = std::max(height, width);
  if (longer <= kTile) {
    canvas.resize({height * (kTile / longer), width * (kTile / longer)}, Interpolation::nearest);
  } else {
    canvas.resize({divide_up(height * kTile, longer), divide_up(width * kTile, longer)},
                  Interpolation::bilinear);
  }
  return canvas.pixels();
}

/// From black to white. All tiles share it, so that a change of brightness shows.
Range visible_range(const std::vector<Tensor>& tiles) {
  if (tiles.front().dtype() == DType::u8) return {0, 255};
  Range range(std::numeric_limits<double>::max(), std::numeric_limits<double>::lowest());
  for (const Tensor& tile : tiles) {
    for (const double value : tile.values<float>()) {
      if (std::isfinite(value)) range = {std::min(range.low, value), std::max(range.high, value)};
    }
  }
  return range.low < range.high ? range : Range(0, 1);
}

/// Shows the first three channels, or the first as grey if there are fewer.
void paste(const Tensor& tile, Range range, std::int64_t top, std::int64_t left, Tensor& sheet) {
  const Tensor floats = tile.to(DType::f32);
  const std::span from = floats.values<float>();
  const std::span to = sheet.mutable_values<std::uint8_t>();
  const std::int64_t width = tile.shape()[1];
  const std::int64_t channels = tile.shape()[2];
  for (std::int64_t pixel = 0; pixel < tile.size() / channels; ++pixel) {
    const std::int64_t place = (top + pixel / width) * sheet.shape()[1] + left + pixel % width;
    for (std::int64_t channel = 0; channel < 3; ++channel) {
      const double value = from[pixel * channels + (channels < 3 ? 0 : channel)];
      const double share = (value - range.low) / (range.high - range.low);
      to[3 * place + channel] = share > 0 ? std::lround(255 * std::min(share, 1.0)) : 0;
    }
  }
}

}  // namespace

Tensor preview_sheet(const Source& source, std::int64_t seed) {
  const std::shared_ptr<const ImageRecipe>& recipe = preprocessing_of(source).find<ImageRecipe>();
  const Field& field = require_field(source, recipe ? recipe->field : kInputField);
  at_place(name_of(source) + ": cannot be previewed", [&] { require_image(field); });
  if (source.size() == 0) fail<DataError>("{}: has no samples to preview", name_of(source));
  const std::size_t index = &field - source.fields().data();
  Wanted wanted(source.fields().size());
  wanted[index] = true;

  std::vector<Tensor> tiles;
  Size2d cell = 0;
  for (const Visit& visit : choose_visits(source, seed)) {
    const Sample sample = source.reader().fetch(visit, wanted);
    const Tensor& tile = tiles.emplace_back(at_sample(
        source.reader(), visit.index, [&] { return fitted(elements_of(sample[index], field)); }));
    cell = {std::max(cell.height, tile.shape()[0] + kGap),
            std::max(cell.width, tile.shape()[1] + kGap)};
  }

  const std::int64_t count = std::ssize(tiles);
  Tensor sheet =
      Tensor::uninitialized(DType::u8, {kGap + divide_up(count, kAcross) * cell.height,
                                        kGap + std::min(count, kAcross) * cell.width, 3});
  std::ranges::fill(sheet.mutable_values<std::uint8_t>(), kBackground);
  const Range range = visible_range(tiles);
  for (std::int64_t i = 0; i < count; ++i)
    paste(tiles[i], range, kGap + i / kAcross * cell.height, kGap + i % kAcross * cell.width,
          sheet);
  return sheet;
}

}  // namespace covey::data
