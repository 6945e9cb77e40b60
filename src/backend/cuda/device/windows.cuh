// Windows that slide over images [batch, height, width, channels].

namespace covey::cuda {

template <Index Kernel, Index Stride, Index Dilation, Index Before, Index Input, Index Output>
struct Axis {
  static constexpr Index kKernel = Kernel;
  static constexpr Index kInput = Input;
  static constexpr Index kOutput = Output;

  /// The image's cell that is the `tap`th of a window, or -1 for padding.
  static Index cell(Index window, Index tap) {
    const Index cell = window * Stride + tap * Dilation - Before;
    return cell >= 0 && cell < Input ? cell : -1;
  }

  /// The window that has `cell` as its `tap`th, or -1 if there is none.
  static Index window(Index cell, Index tap) {
    const Index start = cell + Before - tap * Dilation;
    return start >= 0 && start % Stride == 0 && start / Stride < Output ? start / Stride : -1;
  }
};

/// Pixels and windows are counted through all images, and taps through the rows of a window.
template <class Rows, class Columns>
struct Windows {
  static constexpr Index kTaps = Rows::kKernel * Columns::kKernel;

  /// These are -1 where there is none.
  static Index pixel(Index window, Index tap) {
    const Index y = Rows::cell(window / Columns::kOutput % Rows::kOutput, tap / Columns::kKernel);
    const Index x = Columns::cell(window % Columns::kOutput, tap % Columns::kKernel);
    const Index image = window / (Columns::kOutput * Rows::kOutput);
    return y < 0 || x < 0 ? -1 : (image * Rows::kInput + y) * Columns::kInput + x;
  }

  static Index window(Index pixel, Index tap) {
    const Index y = Rows::window(pixel / Columns::kInput % Rows::kInput, tap / Columns::kKernel);
    const Index x = Columns::window(pixel % Columns::kInput, tap % Columns::kKernel);
    const Index image = pixel / (Columns::kInput * Rows::kInput);
    return y < 0 || x < 0 ? -1 : (image * Rows::kOutput + y) * Columns::kOutput + x;
  }
};

/// A convolution's arrays as the matrices of a product for each group, without copying them: each
/// function says where an element is, or gives -1 for padding. A group has `In` and `Out` channels,
/// and `k` counts the channels of each tap in turn.
template <class Windows, Index Groups, Index In, Index Out>
struct Convolution {
  static Index patch(Index group, Index window, Index k) {
    const Index pixel = Windows::pixel(window, k / In);
    return pixel < 0 ? -1 : (pixel * Groups + group) * In + k % In;
  }

  /// The outputs that a pixel has gone into, and the weights that it went through.
  static Index reach(Index group, Index pixel, Index k) {
    const Index window = Windows::window(pixel, k / Out);
    return window < 0 ? -1 : (window * Groups + group) * Out + k % Out;
  }

  static Index weight_from(Index group, Index channel, Index k) {
    return ((k / Out * In + channel) * Groups + group) * Out + k % Out;
  }
};

/// Each function gives element `i` of its op's result. Padding belongs to no window.
template <class Windows, Index Channels>
struct Pooling {
  /// The element of `images` that is a window's first NaN, or else its first largest.
  static Index peak(Array<float> images, Index window, Index channel) {
    Index best = -1;
    float best_value = 0;
    for (Index tap = 0; tap < Windows::kTaps; ++tap) {
      const Index pixel = Windows::pixel(window, tap);
      if (pixel < 0) continue;
      const float value = images[pixel * Channels + channel];
      if (best >= 0 && (is_nan(best_value) || value <= best_value)) continue;
      best = pixel * Channels + channel;
      best_value = value;
    }
    return best;
  }

  static float cells_in(Index window) {
    int count = 0;
    for (Index tap = 0; tap < Windows::kTaps; ++tap) count += Windows::pixel(window, tap) >= 0;
    return static_cast<float>(count);
  }

  /// Adds up `share(window)` over the windows of element `i`, in their order.
  template <class Share>
  static float over_windows(Index i, Share share) {
    float sum = 0;
    for (Index tap = Windows::kTaps - 1; tap >= 0; --tap) {
      if (const Index window = Windows::window(i / Channels, tap); window >= 0)
        sum += share(window);
    }
    return sum;
  }

  static float max_pool(Array<float> images, Index i) {
    return images[peak(images, i / Channels, i % Channels)];
  }

  static float average_pool(Array<float> images, Index i) {
    float sum = 0;
    for (Index tap = 0; tap < Windows::kTaps; ++tap) {
      if (const Index pixel = Windows::pixel(i / Channels, tap); pixel >= 0)
        sum += images[pixel * Channels + i % Channels];
    }
    return sum / cells_in(i / Channels);
  }

  static float max_pool_gradient(Array<float> gradient, Array<float> images, Index i) {
    return over_windows(i, [&](Index window) {
      const bool is_peak = peak(images, window, i % Channels) == i;
      return is_peak ? gradient[window * Channels + i % Channels] : 0.0F;
    });
  }

  static float average_pool_gradient(Array<float> gradient, Index i) {
    return over_windows(i, [&](Index window) {
      return gradient[window * Channels + i % Channels] / cells_in(window);
    });
  }
};

}  // namespace covey::cuda
