// Any bytes as a vocabulary file, and as a text whose words must all fit in a vocabulary.

#include "covey/error.h"
#include "covey/text.h"
#include "input_file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace text = covey::text;
  text::Words words;
  try {
    words = text::process_sentence({reinterpret_cast<const char*>(data), size},
                                   {.inner_periods = size % 2 == 0});
    text::Vocabulary::load(covey::fuzz::InputAsFile(data, size).path());
  } catch (const covey::Error&) {
    words.emplace_back("refused");
  }
  const text::Vocabulary vocabulary = text::create_vocab({words});
  if (vocabulary.decode(vocabulary.encode(words)) != words) __builtin_trap();
  return 0;
}
