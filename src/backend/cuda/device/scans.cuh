// Running sums and sorting.

namespace covey::cuda {

/// Each thread adds up one line of `x` [Outer, Length, Inner], in the order that the CPU does.
template <Index Outer, Index Length, Index Inner, bool Reverse, class T>
void running_sums(Index block, Array<T> x, Array<T> sums) {
  for_each<Outer * Inner>(block, [&](Index thread) {
    T total = 0;
    for (Index step = 0; step < Length; ++step) {
      const Index i =
          (thread / Inner * Length + (Reverse ? Length - 1 - step : step)) * Inner + thread % Inner;
      sums[i] = total = step == 0 ? x[i] : plus(total, x[i]);
    }
  });
}

template <class T>
bool sorts_below(T a, T b) {
  return a < b || (is_nan(b) && !is_nan(a));
}

/// One pass of a merge sort of each row's positions, whose sorted runs are `run` long. A thread
/// finds where its own position goes by a search in the neighbouring run. Ties go by position.
template <Index Count, Index Length, bool Descending, class T>
void merge_runs(Index block, Index run, Array<T> x, Array<int> from, Array<int> to) {
  for_each<Count>(block, [&](Index thread) {
    const Index place = thread % Length;
    const Index row = thread - place;
    const auto position_at = [&](Index i) {
      return run == 1 ? static_cast<int>(i) : from[row + i];
    };
    const int own = position_at(place);
    const auto comes_first = [&](int other) {
      if (sorts_below(x[row + other], x[row + own])) return !Descending;
      return sorts_below(x[row + own], x[row + other]) ? Descending : other < own;
    };
    const Index start = smaller<Index>((place / run ^ 1) * run, Length);
    Index low = start;
    for (Index high = smaller<Index>(start + run, Length); low < high;) {
      const Index middle = low + (high - low) / 2;
      if (comes_first(position_at(middle))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    to[row + place / run / 2 * 2 * run + place % run + low - start] = own;
  });
}

}  // namespace covey::cuda
