// Comes before a module's text, and gives it what CUDA C++ has beyond C++. It has only what Covey's
// kernels use, and no standard header, so that a module compiles quickly.

#include "kernel_interface.h"

extern "C" {
extern char __start_emulated_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_emulated_shared[] __attribute__((weak, visibility("hidden")));

__attribute__((visibility("protected"))) emulator::ThreadState emulated = {
    {}, {}, {}, {}, nullptr, nullptr, __start_emulated_shared, __stop_emulated_shared};

// What -fsanitize=bounds calls.
void __ubsan_handle_out_of_bounds_abort(void*, void*) {
  emulated.fail("an index is outside a shared or local array");
}

float copysignf(float, float);
float cosf(float);
float expf(float);
float expm1f(float);
float fabsf(float);
float floorf(float);
float fmaf(float, float, float);
float fmodf(float, float);
float log1pf(float);
float logf(float);
float powf(float, float);
float rintf(float);
float sinf(float);
float sqrtf(float);
float tanhf(float);
}

#define threadIdx emulated.thread
#define blockIdx emulated.block
#define blockDim emulated.block_size
#define gridDim emulated.grid_size
#define __global__
#define __launch_bounds__(...)
#define __shared__ static __attribute__((section("emulated_shared")))
#define __syncthreads() emulated.wait_at_barrier(__LINE__)
#define __builtin_assume(condition)
#define assert(condition) \
  ((condition) ? void()   \
               : (emulated.fail("an assertion has failed: " #condition), __builtin_unreachable()))

inline int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
inline float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }

inline void atomicMin(unsigned long long* word, unsigned long long value) {
  if (value < *word) *word = value;
}

template <class Parameter>
Parameter parameter_of(void (*)(Parameter));

/// The driver adds one of these for each kernel, which must have one parameter.
#define EMULATE(kernel, most_threads)                                       \
  extern "C" __attribute__((visibility("default")))                         \
  const emulator::KernelEntry emulated_##kernel = {                         \
      [](const void* given) {                                               \
        kernel(*static_cast<const decltype(parameter_of(kernel))*>(given)); \
      },                                                                    \
      sizeof(parameter_of(kernel)), most_threads};
