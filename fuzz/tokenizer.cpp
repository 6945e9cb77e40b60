// Any bytes as a "tokenizer.json", which then encodes its own text.

#include "covey/tokenizer.h"

#include "covey/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  try {
    const auto tokenizer = covey::text::Tokenizer::from_json(text);
    for (const std::int32_t id : tokenizer.encode(text + " Ünï 猫")) {
      if (id < 0) __builtin_trap();
    }
  } catch (const covey::Error&) {
    return 0;
  }
  return 0;
}
