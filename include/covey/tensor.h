#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "covey/device.h"
#include "covey/export.h"
#include "covey/shape.h"

namespace covey {

/// Element types. Graphs compute in `f32`, `i32` and `boolean`, and carry and cast `u8`.
/// `f64` and `i64` tensors are converted when they are fed.
enum class DType : std::uint8_t { f32, i32, u8, boolean, f64, i64 };

/// The enumerator's name, such as "f32".
COVEY_API std::string to_string(DType dtype);

/// The bytes that one element takes.
COVEY_API std::size_t size_of(DType dtype);

/// The `DType` whose elements have the C++ type `T`.
template <class T>
consteval DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  if constexpr (std::is_same_v<T, std::int32_t>) return DType::i32;
  if constexpr (std::is_same_v<T, std::uint8_t>) return DType::u8;
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
  if constexpr (std::is_same_v<T, double>) return DType::f64;
  if constexpr (std::is_same_v<T, std::int64_t>) return DType::i64;
  throw "tensors hold float, double, int32_t, int64_t, uint8_t or bool";
}

/// A dense, row-major array. Copies share their elements, which live as long as any copy does;
/// `clone` makes new ones. Any number of threads may read a tensor that none writes.
///
/// One that is on a GPU can be fed to a session, cut, reshaped and converted, but its elements
/// cannot be read until it is brought back with `to(Device::cpu())`.
class COVEY_API Tensor {
 public:
  /// An `f32` tensor of shape [0].
  Tensor() = default;

  /// A tensor of zeros.
  Tensor(DType dtype, const Shape& shape);

  /// A tensor with a copy of `values`, in row-major order.
  template <class T>
  Tensor(const Shape& shape, const std::vector<T>& values)
      : Tensor(copy_of(dtype_of<T>(), shape, values.data(), values.size())) {}
  template <class T>
  Tensor(const Shape& shape, std::initializer_list<T> values)
      : Tensor(copy_of(dtype_of<T>(), shape, values.begin(), values.size())) {}

  /// A tensor of rank 0.
  template <class T>
  static Tensor scalar(T value) {
    return copy_of(dtype_of<T>(), {}, &value, 1);
  }

  /// A tensor whose elements are yet to be written.
  static Tensor uninitialized(DType dtype, const Shape& shape);
  static Tensor uninitialized(DType dtype, const Shape& shape, const Device& device);

  /// A tensor over the caller's memory, without a copy. It keeps `owner` alive; with no owner,
  /// `data` must outlive it and all its copies. Covey never writes to a tensor that it is given.
  static Tensor borrow(DType dtype, const Shape& shape, const void* data,
                       const std::shared_ptr<const void>& owner = nullptr);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  Device device() const { return device_; }
  std::int64_t size() const { return size_; }
  std::size_t byte_size() const { return static_cast<std::size_t>(size_) * size_of(dtype_); }

  /// The elements' bytes in host memory. For a tensor on a GPU, asking is an `ArgumentError`.
  const std::byte* bytes() const { return host_address(); }
  std::byte* mutable_bytes() { return host_address(); }

  /// The elements in host memory. `T` must match `dtype()`.
  template <class T>
  std::span<const T> values() const {
    require(dtype_of<T>());
    return {reinterpret_cast<const T*>(bytes()), static_cast<std::size_t>(size_)};
  }
  template <class T>
  std::span<T> mutable_values() {
    require(dtype_of<T>());
    return {reinterpret_cast<T*>(mutable_bytes()), static_cast<std::size_t>(size_)};
  }

  /// The only element of a tensor that has exactly one.
  double item() const;

  /// A tensor with elements of its own.
  Tensor clone() const;

  /// The same elements under another shape of the same size.
  Tensor reshape(const Shape& shape) const;

  /// `count` entries of the first axis, starting at `first`. Shares their elements.
  Tensor rows(std::int64_t first, std::int64_t count) const;

  /// The values as `dtype`; this tensor itself if it has that type already. Floats are rounded.
  /// A value that an integer or boolean type cannot hold exactly is a `DataError`.
  Tensor to(DType dtype) const;

  /// The values in `device`'s memory; this tensor itself if they are there already.
  Tensor to(const Device& device) const;

  /// For Covey's own use.
  /// Where the elements are, on whichever device.
  std::byte* address() const { return data_.get(); }

  /// The bytes from `offset` on, which must be enough, as a tensor of another type.
  Tensor view(std::size_t offset, DType dtype, const Shape& shape) const;

 private:
  static Tensor copy_of(DType dtype, const Shape& shape, const void* values, std::size_t count);
  void require(DType dtype) const;
  [[noreturn]] void refuse_reading() const;

  std::byte* host_address() const {
    if (device_.memory()) refuse_reading();
    return data_.get();
  }

  DType dtype_ = DType::f32;
  Shape shape_{0};
  std::int64_t size_ = 0;
  std::shared_ptr<std::byte> data_;
  Device device_;
};

/// Tensors by name: a batch of samples, a model's outputs, or its weights.
using NamedTensors = std::map<std::string, Tensor>;

}  // namespace covey
