// Shows that ThreadSanitizer, as it is set up for these tests, can still see.

#include "support/process.h"
#include "support/samples.h"

#if defined(__SANITIZE_THREAD__)

namespace covey::test {
namespace {

void copy_while_writing() {
  Tensor tensor(DType::f32, {1000});
  const Tensor other(DType::f32, {1000});
  on_threads(2, [&](int thread) {
    if (thread == 0) std::copy_n(other.bytes(), other.byte_size(), tensor.mutable_bytes());
    if (thread == 1) tensor.clone();
  });
}

TEST(SanitizerDeathTest, CatchesAPlantedRaceBetweenTwoMemoryCopies) {
  EXPECT_DEATH(for (int round = 0; round < 100; ++round) copy_while_writing(),
               "ThreadSanitizer: data race.*mem(cpy|move)");
}

}  // namespace
}  // namespace covey::test

#endif
