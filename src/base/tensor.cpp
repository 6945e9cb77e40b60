#include "covey/tensor.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/device_memory.h"
#include "base/dtype.h"
#include "base/fail.h"
#include "base/memory.h"

namespace covey {
namespace {

std::int64_t known_size(const Shape& shape) {
  if (!shape.is_known()) fail<ShapeError>("a tensor needs every size, but its shape is {}", shape);
  return shape.size();
}

template <class To, class From>
bool holds(From value) {
  if constexpr (std::is_floating_point_v<To> || std::is_same_v<To, From>) {
    return true;
  } else {
    using Limits = std::numeric_limits<To>;
    const auto number = static_cast<double>(value);
    return number >= static_cast<double>(Limits::min()) &&
           number < static_cast<double>(Limits::max()) + 1 && number == std::floor(number);
  }
}

template <class To, class From>
void convert(std::span<const From> from, std::span<To> to) {
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (!holds<To>(from[i])) {
      fail<DataError>("element {} is {}, which {} cannot hold", i, from[i], dtype_of<To>());
    }
    to[i] = static_cast<To>(from[i]);
  }
}

}  // namespace

Tensor::Tensor(DType dtype, const Shape& shape) : Tensor(uninitialized(dtype, shape)) {
  std::fill_n(mutable_bytes(), byte_size(), std::byte{0});
}

Tensor Tensor::uninitialized(DType dtype, const Shape& shape) {
  const std::shared_ptr<std::byte> data = allocate(known_size(shape) * size_of(dtype));
  return borrow(dtype, shape, data.get(), data);
}

Tensor Tensor::uninitialized(DType dtype, const Shape& shape, const Device& device) {
  if (!device.memory()) return uninitialized(dtype, shape);
  const std::shared_ptr<std::byte> data =
      device.memory()->allocate(known_size(shape) * size_of(dtype));
  Tensor tensor = borrow(dtype, shape, data.get(), data);
  tensor.device_ = device;
  return tensor;
}

Tensor Tensor::view(std::size_t offset, DType dtype, const Shape& shape) const {
  Tensor tensor = borrow(dtype, shape, address() + offset, data_);
  tensor.device_ = device_;
  return tensor;
}

Tensor Tensor::borrow(DType dtype, const Shape& shape, const void* data,
                      const std::shared_ptr<const void>& owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.shape_ = shape;
  tensor.size_ = known_size(shape);
  tensor.data_ = {owner, static_cast<std::byte*>(const_cast<void*>(data))};
  return tensor;
}

Tensor Tensor::copy_of(DType dtype, const Shape& shape, const void* values, std::size_t count) {
  if (std::cmp_not_equal(known_size(shape), count)) {
    fail<ShapeError>("shape {} takes {} values, but {} were given", shape, shape.size(), count);
  }
  return borrow(dtype, shape, values).clone();
}

void Tensor::require(DType dtype) const {
  if (dtype != dtype_) {
    fail<ShapeError>("the tensor holds {}, not {}; convert it with to()", dtype_, dtype);
  }
}

void Tensor::refuse_reading() const {
  fail<ArgumentError>("the tensor is on {}, and this needs it on the CPU; move it there first",
                      device_.name());
}

double Tensor::item() const {
  if (device_.memory()) return to(Device::cpu()).item();
  if (size_ != 1) fail<ShapeError>("item() needs one element, but the shape is {}", shape_);
  return with_element_type(dtype_, [&]<class T>(T) { return static_cast<double>(values<T>()[0]); });
}

Tensor Tensor::clone() const {
  Tensor copy = uninitialized(dtype_, shape_, device_);
  copy_elements(*this, copy);
  return copy;
}

Tensor Tensor::reshape(const Shape& shape) const {
  if (known_size(shape) != size_) fail<ShapeError>("cannot reshape {} to {}", shape_, shape);
  return view(0, dtype_, shape);
}

Tensor Tensor::rows(std::int64_t first, std::int64_t count) const {
  if (first < 0 || count < 0 || count > shape_[0] - first) {
    fail<ShapeError>("shape {} does not have {} rows from row {} on", shape_, count, first);
  }
  const std::size_t offset = first * shape_.slice(1).size() * size_of(dtype_);
  return view(offset, dtype_, shape_.with(0, count));
}

Tensor Tensor::to(DType dtype) const {
  if (dtype == dtype_) return *this;
  if (device_.memory()) return to(Device::cpu()).to(dtype).to(device_);
  Tensor result = uninitialized(dtype, shape_);
  with_element_type(dtype_, [&]<class From>(From) {
    with_element_type(dtype,
                      [&]<class To>(To) { convert(values<From>(), result.mutable_values<To>()); });
  });
  return result;
}

Tensor Tensor::to(const Device& device) const {
  if (device == device_) return *this;
  Tensor moved = uninitialized(dtype_, shape_, device);
  copy_elements(*this, moved);
  return moved;
}

}  // namespace covey
