#include "backend/cuda/cuda_backend.h"

#include "backend/cuda/cuda_stream.h"
#include "backend/cuda/kernels/kernels.h"
#include "base/fail.h"

namespace covey::cuda {
namespace {

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(std::shared_ptr<const Context> context) : context_(std::move(context)) {}

  Device device() const override { return Device(context_); }

  bool has_kernel(Op op) const override { return !traits_of(op).is_elementwise; }

  std::string require(Precision precision) const override {
    if (precision == Precision::bf16)
      fail<ArgumentError>("the precision bf16 works only on the CPU; use f32 on {}",
                          device().name());
    return "";
  }

  std::shared_ptr<const Plan> compile(const Program& program,
                                      const CompileOptions& options) const override {
    return std::make_shared<CudaPlan>(context_, program, options);
  }

  std::unique_ptr<Stream> stream() const override { return std::make_unique<CudaStream>(context_); }

  std::int64_t memory_bytes() const override { return context_->card().description.memory; }

  /// The driver needs some too, for code and graphs, and rounds each allocation up.
  std::int64_t spare_bytes() const override { return context_->free_bytes() / 10 * 9; }

  bool stacks_trials() const override { return true; }

  /// Rows are independent at any size, and this many keep a card busy with a pretrained network.
  std::int64_t independent_rows() const override { return 32; }

 private:
  std::shared_ptr<const Context> context_;
};

}  // namespace

std::shared_ptr<const Backend> make_backend(const Device& device) {
  return std::make_shared<CudaBackend>(std::static_pointer_cast<const Context>(device.memory()));
}

}  // namespace covey::cuda
