#pragma once

// TensorBoard's event files: a TFRecord of Event messages, of which the first gives the version.

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace covey::formats {

struct Scalars {
  std::int64_t step;
  std::map<std::string, double> values;
};

/// Brings a file up to date with `series`, of which it may hold the start. It grows in place, since
/// TensorBoard keeps it open. A record that a killed writer left cut is written again.
void update_events(const std::filesystem::path& path, const std::vector<Scalars>& series);

}  // namespace covey::formats
