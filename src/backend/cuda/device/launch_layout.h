#ifndef COVEY_LAUNCH_LAYOUT_H
#define COVEY_LAUNCH_LAYOUT_H

// What the host and the kernels agree on. Both compile this file, so it includes nothing.

namespace covey::cuda {

using Word = unsigned long long;

// Each trial of a launch has a record of words in device memory.
constexpr int kFaultWord = 0;
constexpr int kSeedWord = 1;
constexpr int kDrawWord = 2;
constexpr int kArenaWord = 3;
/// From here on, the address of each slot.
constexpr int kSlotWords = 4;

/// A fault is the number of the command that met it, above this many bits for the element. So the
/// least of several is the earliest, whichever thread was first.
constexpr int kElementBits = 40;
constexpr Word kNoFault = ~Word{0};

struct LaunchHeader {
  /// The address of the first trial's record.
  Word records;
  int record_words;
  int step;
  /// Of its first command, counting through all steps.
  int number;
  /// Of a kernel that is launched once for each step of a sequence.
  int round;
};

/// An array: so many bytes past the address in one word of the trial's record.
struct OperandPlace {
  Word word;
  Word offset;
};

/// The one parameter of every kernel.
template <int Operands>
struct LaunchParameter {
  LaunchHeader header;
  OperandPlace operands[Operands];
};

}  // namespace covey::cuda

#endif
