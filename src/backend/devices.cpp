#include "backend/devices.h"

#include <charconv>
#include <optional>

#include "backend/cuda/context.h"
#include "base/fail.h"
#include "base/quota.h"
#include "base/wording.h"

namespace covey {
namespace {

/// The N of "cuda:N".
std::optional<int> card_number(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (!name.starts_with(kPrefix)) return std::nullopt;
  int number = -1;
  const char* end = name.data() + name.size();
  const bool is_whole = std::from_chars(name.data() + kPrefix.size(), end, number).ptr == end;
  return is_whole && number >= 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

void check_device_name(std::string_view name) {
  if (name == "cpu" || name == "cuda" || card_number(name)) return;
  fail<ArgumentError>(
      "there is no device \"{}\"; use \"cpu\", \"cuda\", or \"cuda:N\" for the GPU numbered N",
      name);
}

Device open_device(std::string_view name, std::size_t turn) {
  check_device_name(name);
  if (name == "cpu") return Device::cpu();
  const cuda::Driver driver;
  const int index = card_number(name).value_or(static_cast<int>(turn % driver.card_count()));
  return Device(std::make_shared<const cuda::Context>(driver, index));
}

Device::Device(std::string_view name) : Device(open_device(name, 0)) {}

DeviceList list_devices() {
  DeviceList list{{{Device::cpu().name(), count_of(available_cores(), "core"), machine_memory()}}};
  try {
    const cuda::Driver driver;
    std::vector<cuda::Card> cards;
    for (int index = 0; index < driver.card_count(); ++index)
      list.devices.push_back(cards.emplace_back(driver.card(index)).description);
    for (const cuda::Card& card : cards) static_cast<void>(cuda::Nvrtc(driver, card));
  } catch (const DeviceError& error) {
    list.cuda_problem = error.what();
  }
  return list;
}

}  // namespace covey
