#include "backend/cpu/simd/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/simd/winograd.cpp"
#include <hwy/foreach_target.h>

#include "backend/cpu/simd/winograd_points-inl.h"
#include "backend/cpu/simd/winograd_products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace covey::cpu::HWY_NAMESPACE {
namespace {

/// A bit for each of `count` cells from `first` on that lies within `size`.
unsigned cells_within(std::int64_t first, std::int64_t count, std::int64_t size) {
  const std::int64_t low = std::clamp<std::int64_t>(-first, 0, count);
  return (1U << std::clamp(size - first, low, count)) - (1U << low);
}

/// The squares of the inputs or of the outputs that some bands' patches cover, and their points.
struct Patches {
  const Winograd& shape;
  Bands bands;
  bool of_input;
  /// Where the first image is, counted from `array`.
  float* array;
  std::int64_t offset;
  float* points;

  const ImageSize& size() const { return of_input ? shape.input : shape.output; }

  /// Where the first point of a patch is.
  float* points_of(std::int64_t patch) const {
    return points + patch / kGroupPatches * size().group_size() + patch % kGroupPatches * kMaxLanes;
  }
};

/// Inlined, its 72 addresses would be worked out before the caller's loops and kept in memory.
template <class Transform, bool ToPoints, bool Full>
HWY_NOINLINE void transform_cells(const Square& square, float* first_point, float* squares) {
  Cells<Full> cells{square};
  Points<false> points{first_point, kPointStride};
  if constexpr (ToPoints) {
    transform_square<Transform>(cells, points);
  } else {
    transform_square<Transform>(points, cells);
    store(hn::Add(load(squares), cells.squares), squares);
  }
}

/// The last group is filled up with zeros.
void clear_patches(const Patches& patches, std::int64_t first) {
  for (std::int64_t patch = first; patch % kGroupPatches != 0; ++patch) {
    for (std::int64_t at = 0; at < patches.size().group_size(); at += kPointStride)
      std::fill_n(patches.points_of(patch) + at, kMaxLanes, 0.0F);
  }
}

/// Returns whether the squares of what it has written to cells add up to a finite number.
template <class Transform, bool ToPoints>
bool transform_patches(const Patches& patches) {
  const Winograd& shape = patches.shape;
  const auto [height, width, channels] = patches.size();
  const std::int64_t step = shape.outputs_across();
  const std::int64_t padded = patches.size().padded_channels();
  std::int64_t patch = 0;
  std::array<float, kLanes> squares{};
  for (std::int64_t band = patches.bands.first; band < patches.bands.end; ++band) {
    const std::int64_t y =
        band % shape.bands_in_image() * step - (patches.of_input ? shape.top : 0);
    const std::int64_t row =
        patches.offset + (band / shape.bands_in_image() * height + y) * width * channels;
    const unsigned rows = cells_within(y, kPatchSide, height);
    std::int64_t x = patches.of_input ? -shape.left : 0;
    for (std::int64_t left = shape.patches_in_band(); left > 0; --left, x += step) {
      Square square{patches.array,
                    row + x * channels,
                    width * channels,
                    channels,
                    channels,
                    rows,
                    cells_within(x, kPatchSide, width)};
      float* points = patches.points_of(patch++);
      for (std::int64_t done = 0; done < padded; done += kLanes) {
        (square.lanes >= kLanes
             ? transform_cells<Transform, ToPoints, true>
             : transform_cells<Transform, ToPoints, false>)(square, points + place_in_group(done),
                                                            squares.data());
        square.first += kLanes;
        square.lanes = std::max<std::int64_t>(square.lanes - kLanes, 0);
      }
    }
  }
  if (ToPoints) clear_patches(patches, patch);
  return hn::AllTrue(Floats(), hn::IsFinite(load(squares.data())));
}

template <int Kernel, bool ToPoints>
void transform_weight(const Winograd& shape, float* weight, std::int64_t first, std::int64_t end,
                      float* turned) {
  const std::int64_t outputs = shape.output.channels;
  const std::int64_t cell = shape.input.channels * outputs;
  for (std::int64_t output = 0; output < shape.output.padded_channels(); output += kLanes) {
    for (std::int64_t input = first; input < end; ++input) {
      Cells<false> cells{
          {weight, input * outputs + output, Kernel * cell, cell,
           input < shape.input.channels ? std::max<std::int64_t>(outputs - output, 0) : 0}};
      Points<true> points{turned + place_in_weight(shape, input, output), shape.weight_stride()};
      if constexpr (ToPoints) {
        transform_square<Evaluate<Kernel>>(cells, points);
      } else {
        transform_square<Collect<Kernel>>(points, cells);
      }
    }
  }
}

void weight_to_points(const Winograd& shape, const float* weight, std::int64_t first,
                      std::int64_t end, float* turned) {
  (shape.kernel == 3
       ? transform_weight<3, true>
       : transform_weight<5, true>)(shape, const_cast<float*>(weight), first, end, turned);
}

void weight_from_points(const Winograd& shape, const float* turned, float* gradient) {
  (shape.kernel == 3 ? transform_weight<3, false>
                     : transform_weight<5, false>)(shape, gradient, 0, shape.input.channels,
                                                   const_cast<float*>(turned));
}

bool convolve(const Winograd& shape, const float* images, const float* turned, Bands bands,
              float* outputs, const Upcoming& upcoming, float* scratch) {
  const std::int64_t groups = shape.groups_in(bands.end - bands.first);
  const Patches from{shape, bands, true, const_cast<float*>(images), 0, scratch};
  const Patches to{shape,
                   bands,
                   false,
                   outputs,
                   -shape.start_of(bands.first),
                   scratch + groups * shape.input.group_size()};
  transform_patches<Spread, true>(from);
  multiply_points<false>(shape, groups, from.points, const_cast<float*>(turned), to.points,
                         upcoming);
  return shape.kernel == 3 ? transform_patches<Collect<4>, false>(to)
                           : transform_patches<Collect<2>, false>(to);
}

void add_gradient(const Winograd& shape, const float* images, const float* output_gradient,
                  Bands bands, float* turned, const Upcoming& upcoming, float* scratch) {
  const std::int64_t groups = shape.groups_in(bands.end - bands.first);
  const Patches from{shape, bands, true, const_cast<float*>(images), 0, scratch};
  const Patches back{shape, bands,
                     false, const_cast<float*>(output_gradient),
                     0,     scratch + groups * shape.input.group_size()};
  transform_patches<Spread, true>(from);
  shape.kernel == 3 ? transform_patches<Evaluate<4>, true>(back)
                    : transform_patches<Evaluate<2>, true>(back);
  multiply_points<true>(shape, groups, from.points, turned, back.points, upcoming);
}

}  // namespace
}  // namespace covey::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace covey::cpu {

HWY_EXPORT(weight_to_points);
HWY_EXPORT(weight_from_points);
HWY_EXPORT(convolve);
HWY_EXPORT(add_gradient);

void turn_weight(const Winograd& shape, const float* weight, std::int64_t first, std::int64_t end,
                 float* turned) {
  HWY_DYNAMIC_DISPATCH(weight_to_points)(shape, weight, first, end, turned);
}

void turn_gradient_back(const Winograd& shape, const float* turned, float* gradient) {
  HWY_DYNAMIC_DISPATCH(weight_from_points)(shape, turned, gradient);
}

bool convolve_bands(const Winograd& shape, const float* images, const float* turned, Bands bands,
                    float* outputs, const Upcoming& upcoming, float* scratch) {
  return HWY_DYNAMIC_DISPATCH(convolve)(shape, images, turned, bands, outputs, upcoming, scratch);
}

void add_turned_gradient(const Winograd& shape, const float* images, const float* output_gradient,
                         Bands bands, float* turned, const Upcoming& upcoming, float* scratch) {
  HWY_DYNAMIC_DISPATCH(add_gradient)(shape, images, output_gradient, bands, turned, upcoming,
                                     scratch);
}

}  // namespace covey::cpu
#endif
