// Reductions, in an order that follows from the shapes alone.

namespace covey::cuda {

/// Two sums that are taken in one pass.
struct alignas(8) Sums {
  float first;
  float second;
};

inline Sums plus(Sums a, Sums b) { return {a.first + b.first, a.second + b.second}; }

/// A block as `Teams` teams of `Lanes` threads, each of which works on one result. Neighbouring
/// threads are to read neighbouring elements, so they are of one team if `AreAdjacent`.
template <int Teams, int Lanes, bool AreAdjacent>
struct Block {
  static constexpr int kLanes = Lanes;

  static int lane() { return AreAdjacent ? threadIdx.x % Lanes : threadIdx.x / Teams; }
  static Index team(Index block) {
    return block * Teams + (AreAdjacent ? threadIdx.x / Lanes : threadIdx.x % Teams);
  }

  /// Gives each lane the combination of all the team's values. All threads of the block call it.
  template <class T, class Combine>
  static T combined(T (&shared)[Teams * Lanes], T value, Combine combine) {
    if constexpr (Lanes == 1) return value;
    constexpr int kNext = AreAdjacent ? 1 : Teams;
    shared[threadIdx.x] = value;
    for (int half = Lanes / 2; half > 0; half /= 2) {
      __syncthreads();
      if (lane() < half)
        shared[threadIdx.x] = combine(shared[threadIdx.x], shared[threadIdx.x + half * kNext]);
    }
    __syncthreads();
    return shared[threadIdx.x - lane() * kNext];
  }
};

template <class T, int Threads>
struct ReductionShared {
  T at[Threads];
};

/// Reduces `value_at(i)` over [Outer, Length, Inner] to [Outer, Chunks, Inner].
template <class Block, Index Outer, Index Length, Index Inner, Index Chunks, Index ChunkLength,
          class Shared, class T, class ValueAt, class Combine, class Epilogue>
void reduce(Index block, Shared& shared, T neutral, ValueAt value_at, Combine combine,
            Epilogue epilogue) {
  const Index result = Block::team(block);
  const bool exists = result < Outer * Chunks * Inner;
  const Index start = result / Inner % Chunks * ChunkLength;
  const Index end = exists ? smaller(start + ChunkLength, Length) : 0;
  T value = neutral;
  const Index first = result / (Inner * Chunks) * Length * Inner + result % Inner;
  // With bounds that the compiler knows, several loads are under way at once.
  PARTLY_UNROLLED for (Index passed = 0; passed < ChunkLength; passed += Block::kLanes) {
    if (const Index k = start + passed + Block::lane(); k < end)
      value = combine(value, value_at(first + k * Inner));
  }
  value = Block::combined(shared.at, value, combine);
  if (exists && Block::lane() == 0) epilogue()(result, Pack<T, 1>{{value}});
}

template <int Threads>
struct SoftmaxShared {
  float peaks[Threads];
  Sums sums[Threads];
};

template <class Block, Index Rows, Index Width, bool Logarithm, class Shared, class Epilogue>
void softmax(Index block, Shared& shared, Array<float> x, Epilogue epilogue) {
  const Index start = smaller(Block::team(block), Rows) * Width;
  const Index first = start + Block::lane();
  const Index end = Block::team(block) < Rows ? start + Width : 0;
  float peak = -infinity();
  for (Index i = first; i < end; i += Block::kLanes) peak = larger(peak, x[i]);
  peak = Block::combined(shared.peaks, peak, [](float a, float b) { return larger(a, b); });

  // The peaks' ones are counted apart, so that a logarithm near 0 keeps its digits.
  Sums sums = {0, 0};
  for (Index i = first; i < end; i += Block::kLanes) {
    const float power = expf(x[i] - peak);
    sums = plus(sums, power == 1 ? Sums{0, 1} : Sums{power, 0});
  }
  sums = Block::combined(shared.sums, sums, [](Sums a, Sums b) { return plus(a, b); });
  const float total = Logarithm ? log1pf(sums.first + (sums.second - 1)) : sums.first + sums.second;

  const auto emit = epilogue();
  for (Index i = first; i < end; i += Block::kLanes)
    emit(i, Pack<float, 1>{{Logarithm ? x[i] - peak - total : expf(x[i] - peak) / total}});
}

/// Adds the rows of `gradient` [Outer, Count, Inner] into those of `table` [Outer, Entries, Inner]
/// that `indices` name. A thread has one column of every `Parts`th entry to itself, and goes
/// through the indices in their order.
template <Index Outer, Index Entries, Index Inner, Index Parts>
void add_rows(const Trial& trial, Index block, Array<float> gradient, Array<int> indices,
              Array<float> table) {
  for_each<Outer * Parts * Inner>(block, [&](Index thread) {
    const Index column = thread % Inner;
    const Index outer = thread / (Inner * Parts);
    for (Index i = 0; i < indices.size; ++i) {
      const int entry = indices[i];
      if (!trial.accepts(entry, Entries, i)) return;
      if (entry % Parts != thread / Inner % Parts) continue;
      table[(outer * Entries + entry) * Inner + column] +=
          gradient[(outer * indices.size + i) * Inner + column];
    }
  });
}

}  // namespace covey::cuda
