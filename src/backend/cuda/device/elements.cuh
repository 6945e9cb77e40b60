// Functions of single elements. Each treats NaN as its twin on the CPU does.

namespace covey::cuda {

inline float infinity() { return __int_as_float(0x7f800000); }
inline bool is_finite(float x) { return fabsf(x) < infinity(); }
inline bool is_nan(float x) { return x != x; }

template <class Integer>
bool is_nan(Integer) {
  return false;
}

template <class T>
T larger(T a, T b) {
  return a > b || is_nan(a) ? a : b;
}

template <class T>
T smaller(T a, T b) {
  return a < b || is_nan(a) ? a : b;
}

// Integers wrap around.
inline float plus(float a, float b) { return a + b; }
inline float minus(float a, float b) { return a - b; }
inline float times(float a, float b) { return a * b; }
inline float negated(float x) { return -x; }
inline int plus(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) + b); }
inline int minus(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) - b); }
inline int times(int a, int b) { return static_cast<int>(static_cast<unsigned>(a) * b); }
inline int negated(int x) { return minus(0, x); }

// Python's // and %.
template <class T>
bool rounds_down(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

inline int remainder_down(int a, int b) {
  if (b == 0 || b == -1) return 0;
  return rounds_down(a % b, b) ? a % b + b : a % b;
}

inline int divide_down(int a, int b) {
  if (b == 0 || b == -1) return times(a, b);
  return a / b - rounds_down(a % b, b);
}

inline float remainder_down(float a, float b) {
  const float rest = fmodf(a, b);
  return rounds_down(rest, b) ? rest + b : rest;
}

inline float divide_down(float a, float b) {
  if (b == 0) return a / b;
  const float rest = fmodf(a, b);
  return rintf((a - rest) / b) - rounds_down(rest, b);
}

inline int to_integer(int x) { return x; }
inline int to_integer(float x) {
  if (is_nan(x)) return 0;
  return x >= 0x1p31F ? 0x7fffffff : static_cast<int>(larger(x, -0x1p31F));
}

template <class T>
int to_byte(T x) {
  return smaller(larger(to_integer(x), 0), 255);
}

inline float erf_by_quotient(float x) {
  const float size = fabsf(x);
  const float squared = x * x;
  float above = fmaf(-1.2799889e-08F, squared, 4.609252e-06F);
  above =
      fmaf(fmaf(fmaf(above, squared, 0.00037675962F), squared, 0.0038386243F), squared, 0.054244F);
  above = fmaf(fmaf(above, squared, 0.18513529F), squared, 1.1283792F);
  float below = fmaf(fmaf(6.239935e-05F, squared, 0.0013015261F), squared, 0.015430054F);
  below = fmaf(fmaf(fmaf(below, squared, 0.11387377F), squared, 0.4974053F), squared, 1.0F);
  const float fitted = size * above / below;
  return copysignf(size > 3.92F || fitted > 1 ? 1.0F : fitted, x);
}

/// As on the CPU: eˣ + `addend`, for x from -87 to 88.
inline float exp_plus(float x, float addend) {
  constexpr float kShift = 0x1.8p23F + 127;
  const float shifted = fmaf(x, 1.44269504F, kShift);
  const float power =
      __int_as_float(static_cast<int>(static_cast<unsigned>(__float_as_int(shifted)) << 23));
  const float exponent = shifted - kShift;
  const float rest = fmaf(exponent, 2.12194440e-4F, fmaf(-exponent, 0.693359375F, x));
  float series = fmaf(fmaf(1.0F / 5040, rest, 1.0F / 720), rest, 1.0F / 120);
  series = fmaf(fmaf(fmaf(series, rest, 1.0F / 24), rest, 1.0F / 6), rest, 0.5F);
  return fmaf(power, fmaf(rest * rest, series, rest), power + addend);
}

inline float tanh_by_exp(float x) {
  const float growth = exp_plus(smaller(fabsf(x + x), 40.0F), -1);
  return copysignf(growth / (growth + 2), x);
}

inline float relu_gradient(float gradient, float output) { return output <= 0 ? 0.0F : gradient; }
inline float relu(float x) { return relu_gradient(x, x); }
inline float sigmoid(float x) { return 1 / exp_plus(smaller(larger(-x, -87.0F), 88.0F), 1); }
inline float softplus(float x) { return larger(x, 0.0F) + log1pf(expf(-fabsf(x))); }

/// The root that Adam takes on the CPU, which costs no more than `sqrtf`.
inline float root_of_finite(float x) {
  const float guess = __int_as_float(minus(0x5F1FFFF9, __float_as_int(x) >> 1));
  const float product = x * guess;
  const float factor = fmaf(-product, guess, 2.38924456F);
  const float rough = product * factor;
  constexpr float kScale = 0.703952253F;
  return rough * fmaf(-(rough * (guess * factor)), 0.5F * kScale * kScale * kScale, 1.5F * kScale);
}

/// The new weight, first moment and second moment.
struct AdamState {
  float at[3];
};

inline AdamState adam(float weight, float gradient, float first, float second, float first_rate,
                      float second_rate, float step_size, float correction, float epsilon) {
  first = fmaf(first_rate, gradient - first, first);
  second = fmaf(second_rate * gradient, gradient, fmaf(-second_rate, second, second));
  const float divisor = fmaf(root_of_finite(second), correction, epsilon);
  return {{fmaf(-step_size, first / divisor, weight), first, second}};
}

/// Philox4x32-10, as in base/random.h.
inline Pack<unsigned, 4> philox(Word counter_low, Word counter_high, Word key) {
  Pack<unsigned, 4> x = {
      {static_cast<unsigned>(counter_low), static_cast<unsigned>(counter_low >> 32),
       static_cast<unsigned>(counter_high), static_cast<unsigned>(counter_high >> 32)}};
  UNROLLED for (unsigned round = 0; round < 10; ++round) {
    const Word first = Word{0xD2511F53} * x.at[0];
    const Word second = Word{0xCD9E8D57} * x.at[2];
    const unsigned key_low = static_cast<unsigned>(key) + round * 0x9E3779B9;
    const unsigned key_high = static_cast<unsigned>(key >> 32) + round * 0xBB67AE85;
    x = {{static_cast<unsigned>(second >> 32) ^ x.at[1] ^ key_low, static_cast<unsigned>(second),
          static_cast<unsigned>(first >> 32) ^ x.at[3] ^ key_high, static_cast<unsigned>(first)}};
  }
  return x;
}

inline Word derive_key(Word key, Word number) {
  const Pack<unsigned, 4> bits = philox(number, 0, key);
  return static_cast<Word>(bits.at[1]) << 32 | bits.at[0];
}

/// Element `i` of a draw, with the bits that the CPU gives it.
inline float uniform(Word key, Word draw, Index i) {
  const Pack<unsigned, 4> bits = philox(i / 64 * 16 + i % 16, draw, key);
  const int word = i % 64 / 16;
  const unsigned chosen =
      word < 2 ? (word == 0 ? bits.at[0] : bits.at[1]) : (word == 2 ? bits.at[2] : bits.at[3]);
  return static_cast<float>(chosen >> 8) * 0x1p-24F;
}

/// The place of the first of the sorted `keys` that is not below `key`.
inline Index lower_bound(Array<int> keys, int key) {
  Index low = 0;
  for (Index high = keys.size; low < high;) {
    const Index middle = low + (high - low) / 2;
    if (keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/// The first of `count` values that is NaN, or else the first that none is beyond.
template <bool Smallest, class ValueAt>
int position_of_extremum(Index count, ValueAt value_at) {
  int best = 0;
  auto best_value = value_at(0);
  for (int i = 1; i < count && !is_nan(best_value); ++i) {
    const auto value = value_at(i);
    if (Smallest ? value >= best_value : value <= best_value) continue;
    best = i;
    best_value = value;
  }
  return best;
}

}  // namespace covey::cuda
