#include "models/onnx/fixed_batch.h"

#include <algorithm>
#include <cstring>

namespace covey::onnx {
namespace {

/// Where the samples of a value lie.
struct SamplePlace {
  int axis;
  /// The axis's size in the file.
  std::int64_t length;
  std::int64_t stride;
};

std::optional<SamplePlace> place_of_samples(Build& build, const Laid& x, std::int64_t stride) {
  const Shape shape = x.shape();
  if (shape.is_known()) return std::nullopt;
  if (std::ranges::count(shape, kAny) > 1) refuse_along_batch(build);
  const auto axis = static_cast<int>(std::ranges::find(shape, kAny) - shape.begin());
  return SamplePlace{axis, shape_in_file(build, x)[axis], stride};
}

std::optional<SamplePlace> place_of_samples(const Site& site, std::size_t input) {
  if (!site.has(input) || site.shape(input).is_known()) return std::nullopt;
  return place_of_samples(site.build(), site.laid(input), site.entry(input).sample_stride);
}

/// For a tensor that is seen as [outer, samples, the rest].
bool is_same_for_all_samples(const Tensor& tensor, std::int64_t outer, std::int64_t samples) {
  if (tensor.size() == 0) return true;
  const std::size_t bytes = tensor.byte_size() / (outer * samples);
  for (std::int64_t part = 0; part < outer * samples; ++part) {
    const std::byte* first = tensor.bytes() + part / samples * samples * bytes;
    if (std::memcmp(first, tensor.bytes() + part * bytes, bytes) != 0) return false;
  }
  return true;
}

}  // namespace

void refuse_along_batch(const Build& build) {
  fail<DataError>(
      "it works along the batch, whose size the file fixes at {}, so the file cannot take other "
      "sizes; export it with a dynamic batch",
      build.opened->size);
}

Shape shape_in_file(Build& build, const Laid& x) {
  const std::optional<Shape> shape = build.opened->probe.shape_of(x.value);
  if (!shape) fail<ShapeError>("its shapes do not fit for a batch of {}", build.opened->size);
  Shape sizes;
  for (const int axis : x.order) sizes = sizes.joined({(*shape)[axis]});
  return sizes;
}

std::int64_t check_samples_stay_apart(const Site& site, const Laid& output) {
  const std::optional<SamplePlace> after = place_of_samples(site.build(), output, 1);
  if (site.new_sample_stride) return *site.new_sample_stride;
  std::optional<std::int64_t> stride;
  // CastLike takes only the type of its second input.
  for (std::size_t input = 0; input < (site.node().op == "CastLike" ? 1 : site.count()); ++input) {
    const std::optional<SamplePlace> before = place_of_samples(site, input);
    if (!before) continue;
    if (!after || after->length != before->length ||
        stride.value_or(before->stride) != before->stride)
      refuse_along_batch(site.build());
    stride = before->stride;
  }
  return stride.value_or(1);
}

Shape with_open_batch(const Site& site, const Shape& sizes) {
  const SamplePlace place = place_of_samples(site, 0).value();
  const Shape whole = shape_in_file(site.build(), site.laid(0));
  const Shape wanted = infer_types(Op::reshape, std::array{TensorType{DType::f32, whole}},
                                   {{"shape", {sizes.begin(), sizes.end()}}})[0]
                           .shape;
  const std::int64_t batch = site.build().opened->size;
  const std::int64_t before =
      whole.slice(0, place.axis).size() * place.length / (batch * place.stride);
  // A batch of one fits several axes, all of them rightly. Models keep it in an axis of its own, or
  // else merge it with what follows, but not with the features on the last axis.
  const auto merit = [&](int axis) {
    if (wanted[axis] == batch) return axis == place.axis ? 4 : 3;
    if (axis == wanted.rank() - 1) return 0;
    return wanted.slice(0, axis).size() == before ? 2 : 1;
  };
  std::optional<int> best;
  for (int axis = 0; axis < wanted.rank() && wanted.size() > 0; ++axis) {
    const bool fits = before % wanted.slice(0, axis).size() == 0 &&
                      wanted.slice(0, axis + 1).size() % (before * batch) == 0;
    if (fits && (!best || merit(axis) > merit(*best))) best = axis;
  }
  if (!best) refuse_along_batch(site.build());
  site.new_sample_stride = wanted.slice(0, *best + 1).size() / (before * batch);
  return wanted.with(*best, kAny);
}

Laid reopened(const Site& site, std::size_t input, int axis, std::size_t like) {
  Build& build = site.build();
  const SamplePlace place = place_of_samples(site, like).value();
  const std::int64_t batch = build.opened->size;
  const Shape shape = site.shape(input);
  if (shape[axis] != place.length) refuse_along_batch(build);
  const std::int64_t others = place.length / batch;
  const std::int64_t outer = shape.slice(0, axis).size() * others / place.stride;
  if (batch > 1) {
    const std::optional<Tensor> contents = build.contents(site.name(input));
    if (!contents || !is_same_for_all_samples(*contents, outer, batch)) refuse_along_batch(build);
  }
  const Laid samples = site.laid(like);
  const Size open(samples.value, samples.order[place.axis]);
  if (others == 1) {
    const Value one = slice(site.plain(input), axis, 0, 1);
    Sizes sizes = sizes_of(one);
    sizes[axis] = open;
    return broadcast_to(one, sizes);
  }
  const Value one = slice(reshape(site.plain(input), {outer, batch, kAny}), 1, 0, 1);
  return reshape(broadcast_to(one, {outer, open / others, one.shape()[2]}), shape.with(axis, kAny));
}

Value for_any_sample(const Site& site, const Tensor& tensor, int axis) {
  if (!is_same_for_all_samples(tensor, tensor.shape().slice(0, axis).size(), tensor.shape()[axis]))
    refuse_along_batch(site.build());
  return slice(site.build().scope.graph().constant(tensor), axis, 0, 1);
}

OwnPositions positions_for_open_batch(const Site& site, const Tensor& positions) {
  const auto [open_axis, length, stride] = place_of_samples(site, 0).value();
  const std::int64_t batch = site.build().opened->size;
  const Shape& shape = positions.shape();
  const Tensor wide = positions.to(DType::i64);
  Integers samples;
  Integers outer;
  Integers inner;
  for (const std::int64_t given : wide.values<std::int64_t>()) {
    if (given < -length || given >= length)
      fail<DataError>("position {} is outside its axis", given);
    const std::int64_t position = given < 0 ? given + length : given;
    samples.push_back(position / stride % batch);
    outer.push_back(position / stride / batch);
    inner.push_back(position % stride);
  }
  const auto counts_samples = [&](int axis) {
    const std::int64_t step = shape.slice(axis + 1).size();
    for (std::int64_t i = 0; i < std::ssize(samples); ++i) {
      if (samples[i] != i / step % batch) return false;
    }
    return shape[axis] == batch;
  };
  int axis = 0;
  while (axis < shape.rank() && !counts_samples(axis)) ++axis;
  if (axis == shape.rank() || shape.rank() < 2) refuse_along_batch(site.build());
  const Laid x = site.laid(0);
  const Size count = Size(x.value, x.order[open_axis]) / (length / batch);
  Value own = arange(x.value.graph(), count);
  for (int later = axis + 1; later < shape.rank(); ++later) own = expand_dims(own, -1);
  own = (for_any_sample(site, {shape, outer}, axis) * count + own) * Size(stride);
  site.new_sample_stride = 1;
  return {own + for_any_sample(site, {shape, inner}, axis), axis};
}

Laid beside_open_batch(const Site& site, std::size_t input, std::size_t other, bool must_fill) {
  const std::optional<SamplePlace> place = place_of_samples(site, other);
  const Shape shape = site.shape(input);
  if (!place || !shape.is_known()) return site.laid(input);
  const int axis = place->axis + shape.rank() - site.shape(other).rank();
  if (axis < 0 || (shape[axis] == 1 && !must_fill)) return site.laid(input);
  return reopened(site, input, axis, other);
}

}  // namespace covey::onnx
