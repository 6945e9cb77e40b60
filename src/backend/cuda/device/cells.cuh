// One step of a recurrent layer, but for its matrix products. A *place* is a row and a step, in the
// order in which the row takes its steps. Those past the row's length hold zeros, so that products
// over all places need not leave them out. An array of size 0 is one that is absent.

namespace covey::cuda {

/// As `CellKind` has them.
enum Cell { kTanh, kRelu, kLstm, kGru };

template <Index Time, bool Reverse>
struct Places {
  static constexpr Index kTime = Time;

  Array<int> lengths;

  Index length(Index place) const { return lengths.size > 0 ? lengths[place / Time] : Time; }
  bool is_real(Index place) const { return place % Time < length(place); }

  /// Where on the time axis a place is; and the other way round.
  Index mirrored(Index place) const {
    return Reverse && is_real(place) ? place + length(place) - 1 - 2 * (place % Time) : place;
  }
};

/// What the gradient needs of each place.
struct Kept {
  /// Come as the product of the input, and are left activated.
  Array<float> gates;
  /// The output of the step before.
  Array<float> before;
  /// An LSTM's earlier cell, or what a GRU's reset gate multiplies.
  Array<float> extra;
};

inline float sigmoid_slope(float y) { return y * (1 - y); }
inline float tanh_slope(float y) { return fmaf(-y, y, 1); }

/// One unit of one row, at one step.
template <int Kind, Index Units>
struct Unit {
  static constexpr int kGates = Kind == kLstm ? 4 : (Kind == kGru ? 3 : 1);
  static constexpr int kStates = Kind == kLstm ? 2 : 1;

  Index row;
  Index place;
  Index unit;

  /// That of thread `i`.
  template <class Places>
  Unit(Places, Index i, Index step)
      : row(i / Units), place(row * Places::kTime + step), unit(i % Units) {}

  Index own() const { return place * Units + unit; }
  Index gate(int part) const { return (place * kGates + part) * Units + unit; }
  Index state(int part) const { return (row * kStates + part) * Units + unit; }

  /// `products` are those of the rows' `states` and the recurrent weight.
  template <class Places>
  void advance(Places places, Kept kept, Array<float> products, Array<float> bias,
               Array<float> states, Array<float> outputs) const {
    const bool is_real = places.is_real(place);
    kept.before[own()] = is_real ? states[state(0)] : 0.0F;
    const float output = is_real ? states[state(0)] = activate(kept, products, bias, states) : 0.0F;
    if (outputs.size > 0) outputs[places.mirrored(place) * Units + unit] = output;
  }

  /// `of_states` comes as the gradient of the state after the step, and leaves as that of the state
  /// before it, short of what goes through the recurrent weight. But for a GRU, `of_products` is
  /// `of_gates`.
  template <class Places>
  void unwind(Places places, Kept kept, Array<float> of_outputs, Array<float> of_states,
              Array<float> of_gates, Array<float> of_products) const {
    float slopes[kGates] = {};
    float reset = 0;
    if (places.is_real(place)) {
      float of_result = of_states[state(0)];
      if (of_outputs.size > 0) of_result += of_outputs[places.mirrored(place) * Units + unit];
      of_states[state(0)] = differentiate(kept, of_result, of_states, slopes);
      reset = kept.gates[gate(0)];
    }
    UNROLLED for (int part = 0; part < kGates; ++part) {
      of_gates[gate(part)] = slopes[part];
      if (Kind == kGru) of_products[gate(part)] = part == 2 ? slopes[part] * reset : slopes[part];
    }
  }

 private:
  /// Returns the output.
  float activate(Kept kept, Array<float> products, Array<float> bias, Array<float> states) const {
    const auto product = [&](int part) { return products[(row * kGates + part) * Units + unit]; };
    const auto sum = [&](int part) {
      return kept.gates[gate(part)] + product(part) + bias[part * Units + unit];
    };
    const auto keep = [&](int part, float value) { return kept.gates[gate(part)] = value; };
    if constexpr (Kind == kLstm) {
      const float input = keep(0, sigmoid(sum(0)));
      const float forget = keep(1, sigmoid(sum(1)));
      const float candidate = keep(2, tanhf(sum(2)));
      const float earlier = kept.extra[own()] = states[state(1)];
      const float cell = states[state(1)] = fmaf(forget, earlier, input * candidate);
      return keep(3, sigmoid(sum(3))) * tanhf(cell);
    } else if constexpr (Kind == kGru) {
      const float reset = keep(0, sigmoid(sum(0)));
      const float update = keep(1, sigmoid(sum(1)));
      const float memory = kept.extra[own()] = product(2) + bias[3 * Units + unit];
      const float candidate =
          keep(2, tanhf(fmaf(reset, memory, kept.gates[gate(2)] + bias[2 * Units + unit])));
      return fmaf(update, states[state(0)] - candidate, candidate);
    } else {
      return keep(0, Kind == kRelu ? larger(sum(0), 0.0F) : tanhf(sum(0)));
    }
  }

  /// Fills in the gradient of each gate's sum, and returns what reaches the earlier output
  /// directly.
  float differentiate(Kept kept, float of_result, Array<float> of_states,
                      float (&slopes)[kGates]) const {
    const auto activated = [&](int part) { return kept.gates[gate(part)]; };
    if constexpr (Kind == kLstm) {
      const float earlier = kept.extra[own()];
      const float squashed = tanhf(fmaf(activated(1), earlier, activated(0) * activated(2)));
      const float of_cell =
          fmaf(of_result * activated(3), tanh_slope(squashed), of_states[state(1)]);
      slopes[0] = of_cell * activated(2) * sigmoid_slope(activated(0));
      slopes[1] = of_cell * earlier * sigmoid_slope(activated(1));
      slopes[2] = of_cell * activated(0) * tanh_slope(activated(2));
      slopes[3] = of_result * squashed * sigmoid_slope(activated(3));
      of_states[state(1)] = of_cell * activated(1);
      return 0;
    } else if constexpr (Kind == kGru) {
      slopes[2] = of_result * (1 - activated(1)) * tanh_slope(activated(2));
      slopes[0] = slopes[2] * kept.extra[own()] * sigmoid_slope(activated(0));
      slopes[1] = of_result * (kept.before[own()] - activated(2)) * sigmoid_slope(activated(1));
      return of_result * activated(1);
    } else {
      slopes[0] = Kind == kRelu ? relu_gradient(of_result, activated(0))
                                : of_result * tanh_slope(activated(0));
      return 0;
    }
  }
};

}  // namespace covey::cuda
