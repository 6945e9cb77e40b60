// Any bytes as one of the JSON files of a transformer or of an adapter, which the first picks.

#include <unistd.h>

#include <array>
#include <fstream>

#include "covey/error.h"
#include "covey/graph.h"
#include "models/ready/companion_files.h"
#include "models/ready/peft.h"
#include "models/ready/sources.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace covey::models;
  if (size == 0) return 0;
  constexpr std::array kFiles = {"config.json", kAdapterConfig, kImageProcessorConfig,
                                 "pooling/config.json"};
  const std::size_t kind = data[0] % kFiles.size();
  const auto folder =
      std::filesystem::temp_directory_path() / ("covey-fuzz-" + std::to_string(getpid()));
  std::filesystem::create_directories(folder / "pooling");
  std::ofstream(folder / kSentenceModules) << R"([{"type": ".Pooling", "path": "pooling"}])";
  std::ofstream(folder / kFiles[kind]) << std::string(data + 1, data + size);
  try {
    if (kind == 0) {
      const EncoderConfig config =
          covey::formats::read_json_file<nlohmann::json>(folder / kFiles[0], read_encoder_config);
      const covey::Graph graph;
      encoder(graph.scope(), encoder_input(graph, config), config, {.classes = 2});
    } else if (kind == 1) {
      read_peft(folder);
    } else if (kind == 2) {
      covey::detail::PretrainedState state;
      read_image_processor(folder, read_encoder_config({{"model_type", "vit"}}), state);
    } else {
      read_sentence_pooling(folder);
    }
  } catch (const covey::Error&) {
    size = 0;
  }
  std::filesystem::remove_all(folder);
  return 0;
}
