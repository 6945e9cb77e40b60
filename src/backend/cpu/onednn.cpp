#include "backend/cpu/onednn.h"

#include <algorithm>
#include <array>
#include <oneapi/dnnl/dnnl.hpp>

#include "base/fail.h"

#if DNNL_CPU_THREADING_RUNTIME != DNNL_RUNTIME_OMP && DNNL_CPU_THREADING_RUNTIME != DNNL_RUNTIME_SEQ
// Only OpenMP's threads can be turned off for one call. Others would change the order of sums.
#error "Covey needs a oneDNN that is built on OpenMP, not on TBB or a thread pool"
#endif

// From GCC's OpenMP runtime, whose header other compilers do not have.
extern "C" int omp_get_max_threads();
extern "C" void omp_set_num_threads(int count);

namespace covey::cpu {
namespace {

using Descriptor = dnnl::memory::desc;
using Dims = dnnl::memory::dims;
using Tag = dnnl::memory::format_tag;

/// oneDNN plans for, and runs on, as many threads as the calling thread's OpenMP setting says.
class OneThread {
 public:
  OneThread() : saved_(omp_get_max_threads()) { omp_set_num_threads(1); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_num_threads(saved_); }

 private:
  int saved_;
};

Descriptor floats(const Dims& dims, Tag tag) { return {dims, dnnl::memory::data_type::f32, tag}; }

Descriptor weight_descriptor(const ConvolutionGeometry& geometry, bool logical) {
  Dims dims = {geometry.output_channels / geometry.groups,
               geometry.input_channels / geometry.groups, geometry.window.rows.kernel,
               geometry.window.columns.kernel};
  if (geometry.groups > 1) dims.insert(dims.begin(), geometry.groups);
  const Tag logical_tag = geometry.groups > 1 ? Tag::hwigo : Tag::hwio;
  return floats(dims, logical ? logical_tag : Tag::any);
}

/// By default a primitive's scratchpad belongs to the thread that made it.
dnnl::primitive_attr with_callers_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
#if DNNL_VERSION_MAJOR >= 3
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);  // Whatever the process has asked for.
#endif
  return attributes;
}

/// Describes a `Primitive` from its leading arguments, the window's, and a forward `hint` if any.
template <class Primitive, class... Arguments>
auto describe(const dnnl::engine& engine, const Window& window, const Arguments&... arguments) {
  return [=](const auto&... hint) {
    const Dims strides = {window.rows.stride, window.columns.stride};
    const Dims gaps = {window.rows.dilation - 1, window.columns.dilation - 1};
    const Dims before = {window.rows.before, window.columns.before};
    const Dims after = {window.rows.after, window.columns.after};
    using Description = typename Primitive::primitive_desc;
#if DNNL_VERSION_MAJOR >= 3
    return Description(engine, arguments..., strides, gaps, before, after, hint...,
                       with_callers_scratch());
#else
    return Description(typename Primitive::desc(arguments..., strides, gaps, before, after),
                       with_callers_scratch(), engine, hint...);
#endif
  };
}

struct Argument {
  int role = 0;
  Descriptor descriptor;
};

/// A primitive and the tensors that it takes, the scratchpad last.
template <std::size_t Count>
struct Call {
  dnnl::primitive primitive;
  std::array<Argument, Count> arguments;

  std::size_t scratch_bytes() const { return arguments.back().descriptor.get_size(); }

  void run(const dnnl::engine& engine, const std::array<void*, Count>& data) const {
    const OneThread one_thread;
    std::array<dnnl::memory, Count> tensors;
    std::array<dnnl_exec_arg_t, Count> bound{};
    for (std::size_t i = 0; i < Count; ++i) {
      tensors[i] = dnnl::memory(arguments[i].descriptor, engine, data[i]);
      bound[i] = {arguments[i].role, tensors[i].get()};
    }
    dnnl::stream stream(engine);
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive.get(), stream.get(), Count, bound.data()),
        "oneDNN could not run a kernel");
    stream.wait();
  }
};

Call<4> make_convolution(const dnnl::engine& engine, const ConvolutionGeometry& geometry,
                         Convolution::Result result) {
  const Window& window = geometry.window;
  const Descriptor images =
      floats({geometry.images, geometry.input_channels, window.rows.input, window.columns.input},
             Tag::nhwc);
  const Descriptor outputs =
      floats({geometry.images, geometry.output_channels, window.rows.output, window.columns.output},
             Tag::nhwc);
  const Descriptor weight = weight_descriptor(geometry, false);
  const auto call = [&](const auto& description, const Descriptor& packed,
                        std::array<int, 3> roles) {
    return Call<4>{dnnl::primitive(description),
                   {{{roles[0], images},
                     {roles[1], packed},
                     {roles[2], outputs},
                     {DNNL_ARG_SCRATCHPAD, description.scratchpad_desc()}}}};
  };

  constexpr auto kDirect = dnnl::algorithm::convolution_direct;
  const auto forward = describe<dnnl::convolution_forward>(
      engine, window, dnnl::prop_kind::forward_training, kDirect, images, weight, outputs)();
  if (result == Convolution::Result::outputs) {
    return call(forward, forward.weights_desc(), {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
  }
  if (result == Convolution::Result::images) {
    const auto backward = describe<dnnl::convolution_backward_data>(engine, window, kDirect, images,
                                                                    weight, outputs)(forward);
    return call(backward, backward.weights_desc(),
                {DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_DST});
  }
  const auto backward = describe<dnnl::convolution_backward_weights>(
      engine, window, kDirect, images, weight, outputs)(forward);
  return call(backward, backward.diff_weights_desc(),
              {DNNL_ARG_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST});
}

Call<3> make_conversion(const dnnl::engine& engine, const Descriptor& logical,
                        const Descriptor& packed, bool unpack) {
  const dnnl::reorder::primitive_desc description(
      engine, unpack ? packed : logical, engine, unpack ? logical : packed, with_callers_scratch());
  return {dnnl::reorder(description),
          {{{unpack ? DNNL_ARG_TO : DNNL_ARG_FROM, logical},
            {unpack ? DNNL_ARG_FROM : DNNL_ARG_TO, packed},
            {DNNL_ARG_SCRATCHPAD, description.scratchpad_desc()}}}};
}

}  // namespace

struct Convolution::Primitives {
  dnnl::engine engine;
  Call<4> convolution;
  Call<3> conversion;
};

Convolution::Convolution(const ConvolutionGeometry& geometry, Result result) {
  const OneThread one_thread;
  try {
    const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
    const Call<4> convolution = make_convolution(engine, geometry, result);
    const Call<3> conversion =
        make_conversion(engine, weight_descriptor(geometry, true),
                        convolution.arguments[1].descriptor, result == Result::weight);
    primitives_ = std::make_shared<Primitives>(Primitives{engine, convolution, conversion});
  } catch (const dnnl::error& error) {
    fail<ShapeError>("oneDNN has no kernel for this convolution: {}", error.what());
  }
}

std::size_t Convolution::packed_weight_bytes() const {
  return primitives_->convolution.arguments[1].descriptor.get_size();
}

std::size_t Convolution::scratch_bytes() const {
  return std::max(primitives_->convolution.scratch_bytes(),
                  primitives_->conversion.scratch_bytes());
}

void Convolution::convert_weight(float* logical, float* packed, std::byte* scratch) const {
  primitives_->conversion.run(primitives_->engine, {logical, packed, scratch});
}

void Convolution::run(float* images, float* packed_weight, float* outputs,
                      std::byte* scratch) const {
  primitives_->convolution.run(primitives_->engine, {images, packed_weight, outputs, scratch});
}

}  // namespace covey::cpu
