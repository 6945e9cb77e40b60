// A kernel's trial and its arrays. The grid's y is the trial, and nothing else in a kernel depends
// on how many there are. `Index` is declared before this, as wide as the module's arrays need.

#define UNROLLED _Pragma("unroll")
#define PARTLY_UNROLLED _Pragma("unroll 8")
#define NOT_UNROLLED _Pragma("unroll 1")

namespace covey::cuda {

using Byte = unsigned char;

/// Neighbouring elements, which move in one instruction.
template <class T, int Width>
struct alignas(sizeof(T) * Width) Pack {
  T at[Width];
};

/// The assertions are off on a card, and on in the emulator.
template <class T>
struct Array {
  T* data = nullptr;
  Index size = 0;

  T& operator[](Index i) const {
    assert(i >= 0 && i < size);
    return data[i];
  }

  template <int Width>
  Pack<T, Width>& pack(Index first) const {
    assert(first >= 0 && first + Width <= size);
    assert(reinterpret_cast<Word>(data + first) % sizeof(Pack<T, Width>) == 0);
    return *reinterpret_cast<Pack<T, Width>*>(data + first);
  }
};

class Trial {
 public:
  /// In that `command` of a launch, counting from 0.
  Trial(LaunchHeader header, int command)
      : header_(header),
        record_(reinterpret_cast<Word*>(header.records) + blockIdx.y * header.record_words) {
    __builtin_assume(__isGlobal(record_));
    header_.number += command;
  }

  /// In an earlier command, so that all threads of this one agree and none misses a barrier.
  bool has_failed() const {
    return *static_cast<volatile Word*>(record_ + kFaultWord) >> kElementBits <
           static_cast<Word>(header_.number);
  }

  /// Later commands then do nothing for this trial, which leaves its memory as it is now.
  void fail_at(Index element) const {
    atomicMin(record_ + kFaultWord, static_cast<Word>(header_.number) << kElementBits | element);
  }

  /// Whether `value` is from 0 to below `limit`. Otherwise the trial fails at `element`.
  bool accepts(int value, long long limit, Index element) const {
    const bool fits = value >= 0 && value < limit;
    if (!fits) fail_at(element);
    return fits;
  }

  Word seed() const { return record_[kSeedWord]; }
  Word draw() const { return record_[kDrawWord] + header_.step; }
  int round() const { return header_.round; }

  template <class T>
  Array<T> array(OperandPlace place, Index size) const {
    T* data = reinterpret_cast<T*>(record_[place.word] + place.offset);
    __builtin_assume(__isGlobal(data));
    return {data, size};
  }

 private:
  LaunchHeader header_;
  Word* record_;
};

/// Calls `function(i)` for those i below `Count` that are `block`'s, each on a thread of its own.
template <Index Count, class Function>
void for_each(Index block, Function function) {
  const Index i = block * blockDim.x + threadIdx.x;
  __builtin_assume(i >= 0);
  if (i < Count) function(i);
}

// Kernels hand their results to an `emit(first, pack)`, which they get from an `epilogue()` when
// they need it, so that its addresses take no registers before then.

/// Emits `value_at(i)` for each i below `Count`, which `Width` divides.
template <class T, Index Count, int Width, class ValueAt, class Epilogue>
void emit_each(Index block, ValueAt value_at, Epilogue epilogue) {
  for_each<Count / Width>(block, [&](Index thread) {
    Pack<T, Width> values;
    UNROLLED for (int lane = 0; lane < Width; ++lane) values.at[lane] =
        value_at(thread * Width + lane);
    epilogue()(thread * Width, values);
  });
}

/// The epilogue that only stores.
template <int Width, class T>
auto store_in(Array<T> array) {
  return [=] {
    return [=](Index first, Pack<T, Width> values) { array.template pack<Width>(first) = values; };
  };
}

}  // namespace covey::cuda
