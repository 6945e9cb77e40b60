#include "formats/events.h"

#include <chrono>
#include <protozero/pbf_writer.hpp>

#include "formats/tfrecord.h"

namespace covey::formats {
namespace {

// The numbers of the fields of Event, of Summary and of its Value.
constexpr int kWallTime = 1;
constexpr int kStep = 2;
constexpr int kFileVersion = 3;
constexpr int kSummary = 5;
constexpr int kValue = 1;
constexpr int kTag = 1;
constexpr int kSimpleValue = 2;

/// Without `scalars`, the first event of a file.
std::string encode_event(const Scalars* scalars) {
  std::string bytes;
  protozero::pbf_writer event(bytes);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  event.add_double(kWallTime, std::chrono::duration<double>(now).count());
  if (scalars == nullptr) {
    event.add_string(kFileVersion, "brain.Event:2");
  } else {
    event.add_int64(kStep, scalars->step);
    protozero::pbf_writer summary(event, kSummary);
    for (const auto& [name, number] : scalars->values) {
      protozero::pbf_writer value(summary, kValue);
      value.add_string(kTag, name);
      value.add_float(kSimpleValue, static_cast<float>(number));
    }
  }
  return frame_record(bytes);
}

}  // namespace

void update_events(const std::filesystem::path& path, const std::vector<Scalars>& series) {
  std::size_t records = 0;
  std::int64_t kept = 0;
  if (is_present(path)) {
    find_frames(FileStorage(path), 0, [&](const Frame& frame, std::int64_t end) {
      if (frame.state != Frame::State::sound || frame.offset != kept || records > series.size())
        return;
      ++records;
      kept = end;
    });
  }
  std::string more;
  for (; records <= series.size(); ++records)
    more += encode_event(records == 0 ? nullptr : &series[records - 1]);
  append_to_file(path, kept, more);
}

}  // namespace covey::formats
