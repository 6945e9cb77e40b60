#include <algorithm>
#include <cstring>

#include "backend/cpu/kernels/convolution.h"
#include "base/memory.h"

namespace covey::cpu {
namespace {

constexpr std::int64_t kMostPositions = 204;
constexpr std::int64_t kShortCopy = 8;

/// The cells of the window that are copied and multiplied at a time.
Pieces cells_at_a_time(const ConvolutionShape& convolution) {
  return Pieces::even(convolution.cells(), 512 / convolution.inputs);
}

/// Writes the cells from `first` up to `end` of one window over an image, with zeros for padding.
float* copy_window(const ConvolutionShape& convolution, const float* image, std::int64_t top,
                   std::int64_t left, std::int64_t first, std::int64_t end, float* to) {
  const auto& [rows, columns] = convolution.window;
  const std::int64_t channels = convolution.inputs;
  for (std::int64_t row = first / columns.kernel, column = first % columns.kernel; first < end;) {
    const std::int64_t y = top + row * rows.dilation;
    const std::int64_t x = left + column * columns.dilation;
    const bool is_inside = y >= 0 && y < rows.input && x >= 0 && x < columns.input;
    const std::int64_t count =
        is_inside && columns.dilation == 1
            ? std::min({end - first, columns.kernel - column, columns.input - x})
            : 1;
    to = is_inside ? std::copy_n(image + (y * columns.input + x) * channels, count * channels, to)
                   : std::fill_n(to, channels, 0.0F);
    first += count;
    column += count;
    if (column == columns.kernel) {
      column = 0;
      ++row;
    }
  }
  return to;
}

/// The same for a whole window that needs no padding, where rows are too short for a call each.
float* copy_inner_window(const float* from, std::int64_t rows, std::int64_t width,
                         std::int64_t stride, float* to) {
  for (; rows > 0; --rows, from += stride, to += width) {
    for (std::int64_t done = 0; done < width; done += kShortCopy) {
      const std::int64_t at = std::min(done, width - kShortCopy);
      std::memcpy(to + at, from + at, kShortCopy * sizeof(float));
    }
  }
  return to;
}

void copy_windows(const ConvolutionShape& convolution, const float* images, std::int64_t position,
                  std::int64_t count, std::int64_t first, std::int64_t end, float* to) {
  const auto [rows, columns] = convolution.window;
  const std::int64_t channels = convolution.inputs;
  const bool is_whole = end - first == convolution.cells() && columns.dilation == 1 &&
                        columns.kernel * channels >= kShortCopy;
  for (std::int64_t line = position / columns.output, x = position % columns.output; count > 0;
       ++line, x = 0) {
    const float* image = images + line / rows.output * rows.input * columns.input * channels;
    const std::int64_t top = line % rows.output * rows.stride - rows.before;
    const bool has_all_rows = is_whole && top >= 0 && top + rows.span() <= rows.input;
    for (; x < columns.output && count > 0; ++x, --count) {
      const std::int64_t left = x * columns.stride - columns.before;
      to = has_all_rows && left >= 0 && left + columns.kernel <= columns.input
               ? copy_inner_window(image + (top * columns.input + left) * channels, rows.kernel,
                                   columns.kernel * channels,
                                   rows.dilation * columns.input * channels, to)
               : copy_window(convolution, image, top, left, first, end, to);
    }
  }
}

}  // namespace

std::size_t product_scratch_bytes(const ConvolutionShape& convolution, std::int64_t positions) {
  const std::int64_t depth = cells_at_a_time(convolution).size * convolution.inputs;
  return kGemmScratchBytes +
         round_up(std::min(positions, kMostPositions) * depth * sizeof(float), kAlignment);
}

void convolve_by_product(const ConvolutionShape& convolution, const float* images,
                         const float* weight, const Region& region, float* to,
                         std::int64_t to_stride, std::byte* scratch) {
  const Pieces cells = cells_at_a_time(convolution);
  const Pieces rows{region.rows, kMostPositions};
  auto* windows = reinterpret_cast<float*>(scratch + kGemmScratchBytes);
  weight += region.first % convolution.outputs;
  for (std::int64_t piece = 0; piece < rows.count(); ++piece) {
    for (std::int64_t part = 0; part < cells.count(); ++part) {
      copy_windows(convolution, images, region.first / convolution.outputs + rows.first(piece),
                   rows.length(piece), cells.first(part), cells.end(part), windows);
      const std::int64_t depth = cells.length(part) * convolution.inputs;
      gemm({rows.length(piece), region.columns, depth, windows, depth, 1,
            weight + cells.first(part) * convolution.inputs * convolution.outputs,
            convolution.outputs, to + rows.first(piece) * to_stride, to_stride, part > 0},
           {}, reinterpret_cast<float*>(scratch));
    }
  }
}

// With few positions, reading the weight takes the time, and `gemm` does that best.
bool add_product_convolution(KernelBuilder& builder, const ConvolutionShape& convolution) {
  const std::int64_t positions = convolution.positions();
  if (convolution.batch >= 4 && positions > 4 * kMostPositions) return false;
  // Two tiles at least; wide ones, since the weight is read faster in long rows.
  const std::int64_t halved = convolution.outputs > 256
                                  ? kMostPositions
                                  : std::max(positions / 2, 8 * kGemmRows) + kGemmRows;
  const Pieces rows = Pieces::even(positions, std::min(halved, kMostPositions), kGemmRows);
  const Pieces columns =
      Pieces::even(convolution.outputs, positions > kMostPositions ? 512 : 256, kGemmColumns);
  const std::size_t own_bytes = product_scratch_bytes(convolution, rows.size);
  const Epilogue epilogue = builder.epilogue();
  const auto run = [=, images = builder.input(0), weight = builder.input(1)](const Frame& frame,
                                                                             std::int64_t tile) {
    const std::int64_t row = tile / columns.count();
    const std::int64_t column = tile % columns.count();
    const Region region{rows.first(row) * columns.total + columns.first(column),
                        columns.length(column), rows.length(row), columns.total};
    epilogue.produce(frame, frame.scratch + own_bytes, region, [&](float* to, std::int64_t stride) {
      convolve_by_product(convolution, frame.data(images), frame.data(weight), region, to, stride,
                          frame.scratch);
    });
  };
  const double products = static_cast<double>(positions * columns.total) *
                          static_cast<double>(convolution.cells() * convolution.inputs);
  builder.add({.tiles = rows.count() * columns.count(),
               .cycles = products / kProductsPerCycle + epilogue.cycles(positions * columns.total),
               .scratch_bytes = own_bytes + epilogue.scratch_bytes(rows.size * columns.size),
               .run = run});
  return true;
}

}  // namespace covey::cpu
