#pragma once

#include <memory>

#include "backend/backend.h"

namespace covey::cpu {

std::shared_ptr<const Backend> make_backend();

}  // namespace covey::cpu
