#include "models/onnx/number_types.h"

#include <algorithm>
#include <filesystem>
#include <limits>

#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// `x`, of any `i32`, with the bits that a narrow type keeps of it.
Value wrapped_around(const Value& x, OnnxType type) {
  const double count = type == OnnxType::u8 || type == OnnxType::i8 ? 0x1p8 : 0x1p16;
  if (type == OnnxType::u8) return cast(x % count, DType::u8);
  return type == OnnxType::u16 ? x % count : (x + count / 2) % count - count / 2;
}

bool is_narrow(OnnxType type) { return type >= OnnxType::u8 && type <= OnnxType::i16; }
bool is_wide_and_unsigned(OnnxType type) { return type == OnnxType::u32 || type == OnnxType::u64; }

/// Veltkamp's splitting: the nearest number with that many fewer bits, where `scale` is 2 to their
/// number. The product is exact, so fusing it with the sum changes nothing.
Value with_fewer_bits(const Value& x, double scale) {
  const Value large = x * scale + x;
  return large - (large - x);
}

Value rounded_to_16_bits(const Value& x, OnnxType type) {
  Value rounded;
  if (type == OnnxType::bf16) {
    const Value scale = select(abs(x) > 0x1p100, 0x1p32, 1);
    rounded = with_fewer_bits(x / scale, 0x1p16) * scale;
    rounded = select(abs(x) < kInfinity, rounded, x);
  } else {
    // Floats near 0.75 are as far apart as the smallest halves.
    rounded = select(abs(x) < 0x1p-14, (x + 0.75) - 0.75, with_fewer_bits(x, 0x1p13));
    rounded = select(abs(x) < 65520, rounded, x * kInfinity);
  }
  // The gradient passes as if nothing were rounded.
  return select(abs(rounded) < kInfinity, x + stop_gradient(rounded - x), stop_gradient(rounded));
}

}  // namespace

std::optional<std::int64_t> first_large_integer(const Tensor& tensor) {
  if (tensor.dtype() != DType::i64) return std::nullopt;
  for (const std::int64_t number : tensor.values<std::int64_t>()) {
    if (!std::in_range<std::int32_t>(number)) return number;
  }
  return std::nullopt;
}

OnnxType integer_type_of_inputs(const Site& site) {
  const std::size_t input = site.node().op == "Where" ? 1 : site.node().op == "OneHot" ? 2 : 0;
  if (!site.has(input)) return OnnxType::i64;
  return site.entry(input).dtype() == DType::u8 ? OnnxType::u8 : site.entry(input).integer_type;
}

OnnxType integer_type_of_output(const Site& site, std::size_t output) {
  const std::string& op = site.node().op;
  if (op.starts_with("Cast")) return cast_target(site);
  if (op == "ConstantOfShape")
    return site.get("value", Tensor()).dtype() == DType::i32 ? OnnxType::i32 : OnnxType::i64;
  const bool gives_positions = op.starts_with("Arg") || (op == "TopK" && output == 1);
  return gives_positions ? OnnxType::i64 : integer_type_of_inputs(site);
}

OnnxType cast_target(const Site& site) {
  if (site.node().op == "Cast") {
    const std::int64_t to = site.integer("to", 0);
    if (!formats::dtype_of_onnx(to)) refuse(fmt::format("the type {}", to));
    return static_cast<OnnxType>(to);
  }
  const Entry& like = site.entry(1);
  if (like.dtype() == DType::i32) return like.integer_type;
  const OnnxType stored = site.build().network.stored_type(site.name(1));
  if (stored == OnnxType::f16 || stored == OnnxType::bf16) return stored;
  return static_cast<OnnxType>(formats::onnx_type_of(like.dtype()));
}

Value required_to_fit(const Site& site, const Value& x, const Value& fits) {
  const std::filesystem::path file = site.build().network.name();
  // While building, an error gets both names anyway.
  const NodeLabel label(GraphState::of(x),
                        site.build().folds_weights
                            ? ""
                            : file.filename().string() + ": " + describe_node(site.node()));
  return require_32_bits(x, fits);
}

Value cast_as_in_file(const Site& site, const Value& x) {
  const OnnxType to = cast_target(site);
  const bool from_float = x.dtype() == DType::f32;
  switch (to) {
    case OnnxType::boolean: return cast(x, DType::boolean);
    case OnnxType::f32: return cast(x, DType::f32);
    case OnnxType::f16:
    case OnnxType::bf16: return rounded_to_16_bits(cast(x, DType::f32), to);
    case OnnxType::f64:
      if (x.dtype() != DType::i32) return cast(x, DType::f32);
      return cast(required_to_fit(site, x, (x <= 0x1p24) * (x >= -0x1p24)), DType::f32);
    default: break;
  }
  if (x.dtype() == DType::u8 && to == OnnxType::u8) return x;
  Value whole = cast(x, DType::i32);
  if (from_float && to != OnnxType::i32)
    whole = required_to_fit(site, whole, logical_not((x >= 0x1p31) + (x < -0x1p31)));
  if (is_wide_and_unsigned(to)) return required_to_fit(site, whole, whole >= 0);
  return is_narrow(to) ? wrapped_around(whole, to) : whole;
}

Value in_integer_type(const Site& site, const Value& result, const Value& estimate) {
  const OnnxType type = integer_type_of_inputs(site);
  if (is_narrow(type)) return wrapped_around(result, type);
  if (type == OnnxType::i32) return result;
  // What has wrapped around is off by 2^32 or more, and rounding by far less.
  const Value fits = abs(estimate - cast(result, DType::f32)) < 0x1p30;
  return required_to_fit(site, result, is_wide_and_unsigned(type) ? fits * (result >= 0) : fits);
}

Value truncated_remainder(const Value& a, const Value& b) {
  if (a.dtype() == DType::f32) return select(a < 0, -(-a % abs(b)), a % abs(b));
  const Value rest = a % b;
  return select(not_equal(rest, 0) * not_equal(rest < 0, a < 0), rest - b, rest);
}

Value truncated_quotient(const Value& a, const Value& b) {
  return a.dtype() == DType::f32 ? a / b : floor_divide(a - truncated_remainder(a, b), b);
}

}  // namespace covey::onnx
