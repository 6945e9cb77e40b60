// Picture files that are decoded otherwise than over white.

#include "data/images/decoding.h"

namespace covey::data {
namespace {

class DecodingReader final : public DerivedReader {
 public:
  DecodingReader(const Source& source, formats::Decoding decoding)
      : DerivedReader(source), decoding_(decoding) {}

  Sample fetch(const Visit& visit, const Wanted& wanted) const override {
    Sample sample = inner().reader().fetch(visit, wanted);
    for (Cell& cell : sample) cell.decoding = decoding_;
    return sample;
  }

  Source reinterpreted(const Preprocessing& preprocessing) const override {
    return inner().reader().reinterpreted(preprocessing);
  }

  Source in_first_edition() const override { return Source(shared_from_this()); }

 private:
  Source over(const Source& other) const override { return with_decoding(decoding_, other); }

  Schema make_schema() const override {
    Schema schema = inner().reader().schema();
    schema.preprocessing.edit<PictureDecoding>().background = decoding_.background;
    std::erase(schema.notes, kWhiteInkWarning);
    std::erase(schema.warnings, kWhiteInkWarning);
    return schema;
  }

  formats::Decoding decoding_;
};

}  // namespace

Source PictureReader::in_first_edition() const {
  Source own(shared_from_this());
  if (channels_in(schema().preprocessing) == 0) return own;
  return with_decoding({formats::Background::none, true}, own);
}

Source with_decoding(formats::Decoding decoding, const Source& source) {
  if (decoding == formats::Decoding()) return source;
  return Source(std::make_shared<DecodingReader>(source, decoding));
}

}  // namespace covey::data
