#pragma once

// Cuts a convolution, or the gradient of its images, into bands: some lines of one image, or some
// whole images. Each band has the same tables for `multiply_indexed`.

#include <cstdint>
#include <vector>

#include "backend/cpu/kernels/convolution.h"
#include "base/integers.h"

namespace covey::cpu {

/// What the offsets into a band's source count.
enum class BandElements : std::uint8_t {
  floats,
  /// Floats that are rounded to bf16.
  rounded,
  /// Pairs in bf16: of neighbouring channels, or of one element of each of two bands.
  pairs_of_channels,
  pairs_of_bands,
};

/// What is read is the source, and what is written the target.
class ImageBands {
 public:
  /// Pixels of the target that take the same cells of the window. Forwards, that is all of them.
  /// Backwards, those are a stride apart.
  struct Phase {
    std::int64_t first_line;
    std::int64_t columns;
    std::vector<std::int64_t> cells;
    /// Offsets into the source: of each pixel, and from there of each cell's channels in a group.
    std::vector<std::int64_t> pixels;
    std::vector<std::int64_t> terms;
    /// Of each pixel in the target.
    std::vector<std::int64_t> places;
  };

  struct Band {
    std::int64_t first_image;
    std::int64_t images;
    std::int64_t first_line;
    std::int64_t lines;
  };

  ImageBands(const ConvolutionShape& shape, bool forward, BandElements elements);

  std::int64_t count() const { return images_.count() * lines_.count(); }
  /// Those past the last are empty.
  Band operator[](std::int64_t index) const;

  const std::vector<Phase>& phases() const { return phases_; }

  /// How many of a phase's pixels a band has. They are the first.
  std::int64_t pixels_in(const Band& band, const Phase& phase) const;

  /// A band's elements in the target, and the most that any has.
  Region region_of(const Band& band) const;
  std::int64_t most_elements() const { return region_of((*this)[0]).columns; }

  /// What the offsets start from: a place in `source`, or else a padded copy in `scratch`. Pairs
  /// of bands need the `second`.
  const float* source_of(const Band& band, Elements source, float* scratch,
                         const Band& second = {}) const;
  std::size_t scratch_bytes() const;

  /// Adds what a band reads of the source.
  void expect_source(const Band& band, Elements source, Upcoming& upcoming) const;

 private:
  /// The target's coordinate `first + phases * j` reads the source's `step * j + shift` for a cell.
  struct Axis {
    struct Tap {
      std::int64_t cell;
      std::int64_t shift;
    };

    Axis(const WindowAxis& window, bool forward);

    /// Of the source, from `lowest` on, for so much of the target.
    std::int64_t reach(std::int64_t length) const {
      return step * (divide_up(length, std::ssize(phases)) - 1) + highest - lowest + 1;
    }
    bool stays_inside() const { return lowest == 0 && reach(target) <= source; }

    std::int64_t source;
    std::int64_t target;
    std::int64_t step;
    std::vector<std::vector<Tap>> phases;
    std::int64_t lowest = 0;
    std::int64_t highest = 0;
  };

  void cut(std::int64_t batch);
  void add_phase(std::int64_t line, std::int64_t column, std::int64_t window_width,
                 std::int64_t channels);

  std::int64_t line_elements() const {
    return columns_.source * source_channels_ *
           (elements_ == BandElements::pairs_of_channels ? 2 : 1);
  }

  /// Null for padding.
  Elements line_of(const Band& band, Elements source, std::int64_t image, std::int64_t line) const;

  BandElements elements_;
  Axis rows_;
  Axis columns_;
  /// As the offsets count them.
  std::int64_t source_channels_;
  std::int64_t target_channels_;
  bool pads_;
  Pieces images_;
  Pieces lines_;
  /// Of the source as the offsets see it, in pixels.
  std::int64_t height_ = 0;
  std::int64_t width_ = 0;
  std::vector<Phase> phases_;
};

}  // namespace covey::cpu
