#pragma once

#include <memory>

#include "backend/backend.h"

namespace covey::cuda {

/// For a device whose memory is a `Context`.
std::shared_ptr<const Backend> make_backend(const Device& device);

}  // namespace covey::cuda
