#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backend/devices.h"
#include "covey/model.h"
#include "covey/open.h"
#include "sweep/communicator.h"

namespace covey::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadInput = 2;
inline constexpr int kInterrupted = 130;

/// What the command line said. Each command reads its own.
struct Arguments {
  /// All of it, as it was given.
  std::vector<std::string> words;
  Communicator* communicator = nullptr;
  data::ReadColumns read_columns = nullptr;

  std::string config;
  std::string model;
  std::string data;
  std::string path;
  std::string out;
  std::string preview;
  std::string replacement;
  std::optional<std::string> device;
  std::string precision = "f32";
  std::optional<std::string> group;
  std::vector<std::string> folders;
  std::vector<std::string> set;
  std::vector<std::string> target;
  ExplainOptions explaining;
  int workers = 0;
  std::int64_t ensemble = 0;
  std::int64_t batch_size = 0;
  bool by_position = false;
  bool common = false;
  bool merge = false;
  bool peft = false;
  bool json = false;
  bool resume = false;
  bool quiet = false;

  /// The one that --device names, if it does.
  std::optional<Device> open_device() const {
    return device ? std::optional(covey::open_device(*device, communicator->rank_on_machine()))
                  : std::nullopt;
  }
};

/// Each returns its exit status, or throws.
int train(const Arguments& arguments);
int evaluate(const Arguments& arguments);
int predict(const Arguments& arguments);
int explain(const Arguments& arguments);
int inspect(const Arguments& arguments);
int convert(const Arguments& arguments);
int pack(const Arguments& arguments);
int report(const Arguments& arguments);
int devices(const Arguments& arguments);

}  // namespace covey::cli
