#include "backend/cpu/kernels/bands.h"

#include <algorithm>

#include "base/memory.h"

namespace covey::cpu {

ImageBands::Axis::Axis(const WindowAxis& window, bool forward)
    : source(forward ? window.input : window.output),
      target(forward ? window.output : window.input),
      step(forward ? window.stride : 1),
      phases(forward ? 1 : std::clamp<std::int64_t>(target, 1, window.stride)) {
  for (std::int64_t phase = 0; phase < std::ssize(phases); ++phase) {
    for (std::int64_t cell = 0; cell < window.kernel; ++cell) {
      const std::int64_t offset = cell * window.dilation - window.before;
      if (!forward && (phase - offset) % window.stride != 0) continue;
      const std::int64_t shift = forward ? offset : (phase - offset) / window.stride;
      phases[phase].push_back({cell, shift});
      lowest = std::min(lowest, shift);
      highest = std::max(highest, shift);
    }
  }
}

ImageBands::ImageBands(const ConvolutionShape& shape, bool forward, BandElements elements)
    : elements_(elements),
      rows_(shape.window.rows, forward),
      columns_(shape.window.columns, forward),
      source_channels_((forward ? shape.inputs : shape.outputs) /
                       (elements == BandElements::pairs_of_channels ? 2 : 1)),
      target_channels_(forward ? shape.outputs : shape.inputs),
      pads_(elements != BandElements::floats || !rows_.stays_inside() || !columns_.stays_inside()) {
  cut(shape.batch);
  height_ = pads_ ? rows_.reach(lines_.size) : rows_.source;
  width_ = pads_ ? columns_.reach(columns_.target) : columns_.source;
  for (std::int64_t line = 0; line < std::ssize(rows_.phases); ++line) {
    for (std::int64_t column = 0; column < std::ssize(columns_.phases); ++column)
      add_phase(line, column, shape.window.columns.kernel, source_channels_ / shape.groups);
  }
}

// A band stays in the L2 cache, unless it then has too few pixels to pay for reading the weight.
void ImageBands::cut(std::int64_t batch) {
  constexpr std::int64_t kElementsInCache = 1 << 15;
  constexpr std::int64_t kLeastPixels = 128;
  constexpr std::int64_t kLeastBands = 4;
  const std::int64_t phases = std::ssize(rows_.phases);
  const std::int64_t width = std::max<std::int64_t>(columns_.target, 1);
  const std::int64_t both_lines =
      width * target_channels_ + rows_.step * columns_.source * source_channels_ / phases + 1;
  const std::int64_t lines =
      std::min(std::max(kElementsInCache / both_lines,
                        divide_up(kLeastPixels * phases * std::ssize(columns_.phases), width)),
               divide_up(batch * rows_.target, kLeastBands));
  lines_ = Pieces::even(rows_.target, lines, phases);
  images_ = Pieces::even(batch, lines / std::max<std::int64_t>(rows_.target, 1));
}

void ImageBands::add_phase(std::int64_t line, std::int64_t column, std::int64_t window_width,
                           std::int64_t channels) {
  const std::int64_t across = std::ssize(columns_.phases);
  Phase& phase = phases_.emplace_back(Phase{line, divide_up(columns_.target - column, across)});
  for (const Axis::Tap& y : rows_.phases[line]) {
    for (const Axis::Tap& x : columns_.phases[column]) {
      phase.cells.push_back(y.cell * window_width + x.cell);
      const std::int64_t pixel = (y.shift - rows_.lowest) * width_ + x.shift - columns_.lowest;
      for (std::int64_t channel = 0; channel < channels; ++channel)
        phase.terms.push_back(pixel * source_channels_ + channel);
    }
  }
  for (std::int64_t image = 0; image < images_.size; ++image) {
    for (std::int64_t y = line, j = 0; y < lines_.size; y += std::ssize(rows_.phases), ++j) {
      for (std::int64_t i = 0; i < phase.columns; ++i) {
        phase.pixels.push_back(((image * height_ + j * rows_.step) * width_ + i * columns_.step) *
                               source_channels_);
        phase.places.push_back(
            ((image * rows_.target + y) * columns_.target + column + i * across) *
            target_channels_);
      }
    }
  }
}

ImageBands::Band ImageBands::operator[](std::int64_t index) const {
  if (index > 0 && index >= count()) return {};
  const std::int64_t in_image = std::max<std::int64_t>(lines_.count(), 1);
  const std::int64_t images = index / in_image;
  const std::int64_t lines = index % in_image;
  return {images_.first(images), images_.length(images), lines_.first(lines), lines_.length(lines)};
}

std::int64_t ImageBands::pixels_in(const Band& band, const Phase& phase) const {
  const std::int64_t lines = std::max<std::int64_t>(band.lines - phase.first_line, 0);
  return band.images * divide_up(lines, std::ssize(rows_.phases)) * phase.columns;
}

Region ImageBands::region_of(const Band& band) const {
  const std::int64_t line = columns_.target * target_channels_;
  return {(band.first_image * rows_.target + band.first_line) * line,
          band.images * band.lines * line};
}

std::size_t ImageBands::scratch_bytes() const {
  return pads_ ? round_up(images_.size * height_ * width_ * source_channels_ * sizeof(float),
                          kAlignment)
               : 0;
}

Elements ImageBands::line_of(const Band& band, Elements source, std::int64_t image,
                             std::int64_t line) const {
  line += band.first_line / std::ssize(rows_.phases) * rows_.step + rows_.lowest;
  if (image >= band.images || line < 0 || line >= rows_.source) return {nullptr, source.is_narrow};
  return source + ((band.first_image + image) * rows_.source + line) * line_elements();
}

void ImageBands::expect_source(const Band& band, Elements source, Upcoming& upcoming) const {
  const std::int64_t top = band.first_line / std::ssize(rows_.phases) * rows_.step + rows_.lowest;
  const std::int64_t first = std::max<std::int64_t>(top, 0);
  const std::int64_t lines =
      (band.images - 1) * rows_.source + std::min(top + height_, rows_.source) - first;
  if (const Elements line = line_of(band, source, 0, first - top); line.first != nullptr)
    upcoming.add(line.first, lines * line_elements() * source.bytes_each());
}

const float* ImageBands::source_of(const Band& band, Elements source, float* scratch,
                                   const Band& second) const {
  if (!pads_) return static_cast<const float*>(line_of(band, source, 0, 0).first);
  const std::int64_t padded = width_ * source_channels_;
  const std::int64_t before = std::min(-columns_.lowest * source_channels_, padded);
  const std::int64_t kept = std::min(columns_.source * source_channels_, padded - before);
  float* to = scratch;
  for (std::int64_t image = 0; image < std::max(band.images, second.images); ++image) {
    for (std::int64_t y = 0; y < height_; ++y, to += padded) {
      const Elements line = line_of(band, source, image, y);
      const Elements other = line_of(second, source, image, y);
      if (line.first == nullptr && other.first == nullptr) {
        std::fill_n(to, padded, 0.0F);
        continue;
      }
      float* inner = std::fill_n(to, before, 0.0F);
      std::fill(inner + kept, to + padded, 0.0F);
      switch (elements_) {
        case BandElements::floats:
          std::copy_n(static_cast<const float*>(line.first), kept, inner);
          break;
        case BandElements::rounded: widen_bf16(line, kept, inner); break;
        case BandElements::pairs_of_channels: pair_columns({line, 1, 2 * kept, 0}, inner, 0); break;
        case BandElements::pairs_of_bands:
          pair_arrays(line, line.first != nullptr ? kept : 0, other,
                      other.first != nullptr ? kept : 0, inner);
      }
    }
  }
  return scratch;
}

}  // namespace covey::cpu
