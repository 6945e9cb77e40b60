#include "backend/cuda/driver.h"

#include <array>

#include "backend/cuda/shared_library.h"
#include "base/wording.h"

namespace covey::cuda {
namespace {

[[noreturn]] void refuse_without_driver() {
  fail<DeviceError>(
      "there is no NVIDIA driver, as libcuda.so.1; install one, or in a container pass the GPU "
      "through, or use the device \"cpu\"");
}

}  // namespace

void refuse_after_fork() {
  fail<DeviceError>(
      "CUDA does not survive fork, and the parent of this process has used it; start processes "
      "with \"spawn\", or use the GPU only after forking");
}

Driver::Driver() {
  const SharedLibrary library("libcuda.so.1");
  if (!library.is_open()) refuse_without_driver();
  // First, since an old driver lacks some of the other functions.
  int (*get_version)(int*) = nullptr;
  library.find("cuDriverGetVersion", get_version);
  int version = 0;
  if (get_version(&version) != 0) refuse_without_driver();
  major_version_ = version / 1000;
  if (major_version_ < kLeastMajorVersion) {
    fail<DeviceError>(
        "the NVIDIA driver supports CUDA {}.{}, and Covey needs {}.0; install driver 525 or later",
        major_version_, version % 1000 / 10, kLeastMajorVersion);
  }
  COVEY_DRIVER_FUNCTIONS(COVEY_FIND_FUNCTION)
  initialize();
}

void Driver::initialize() {
  const int result = init(0);
  if (result == kStubLibrary) refuse_without_driver();
  if (result == kNotInitialized) refuse_after_fork();
  if (result == kDriverMismatch) {
    fail<DeviceError>(
        "the NVIDIA driver's library and its kernel module differ in version; restart the machine, "
        "or install the driver anew");
  }
  if (result != kNoDevice) {
    check(result, "start");
    check(device_count(&card_count_), "count the cards");
  }
  if (card_count_ == 0) {
    fail<DeviceError>(
        "the NVIDIA driver sees no card; check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the "
        "device \"cpu\"");
  }
}

Card Driver::card(int index) const {
  if (index >= card_count_) {
    fail<DeviceError>("there is no device \"cuda:{}\"; this machine has {}, so use \"cuda:0\"{}",
                      index, count_of(card_count_, "card"),
                      card_count_ > 1 ? fmt::format(" to \"cuda:{}\"", card_count_ - 1) : "");
  }
  constexpr std::string_view kAction = "describe the card";
  int handle = 0;
  check(device(&handle, index), kAction);
  std::array<char, 256> model{};
  check(device_name(model.data(), model.size() - 1, handle), kAction);
  std::size_t bytes = 0;
  check(device_memory(&bytes, handle), kAction);
  int major = 0;
  int minor = 0;
  check(device_attribute(&major, kMajorCapability, handle), kAction);
  check(device_attribute(&minor, kMinorCapability, handle), kAction);
  return {handle,
          {fmt::format("cuda:{}", index), model.data(), static_cast<std::int64_t>(bytes)},
          10 * major + minor};
}

void Driver::check(int result, std::string_view action) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_string(result, &text);
  fail<DeviceError>("CUDA failed to {}: {} (error {}); see what nvidia-smi says of the card",
                    action, text != nullptr ? text : "no reason given", result);
}

}  // namespace covey::cuda
