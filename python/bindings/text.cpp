#include "keywords.h"

namespace covey::python {
namespace {

using text::Vocabulary;
using Special = std::optional<text::SpecialWords>;

void download_tokenizer(const std::string& name) {
  const WithGil gil;
  call_helper("covey._hub", "download_tokenizer", nb::make_tuple(name));
}

void bind_tokenizer(nb::module_& module) {
  using text::Tokenizer;
  using State = std::pair<std::string, std::int64_t>;
  nb::class_<Tokenizer>(
      module, "Tokenizer",
      "Turns texts into the ids that a pretrained network knows. It never changes.")
      .def(
          "__init__",
          [](Tokenizer* self, const std::filesystem::path& source,
             const std::optional<std::int64_t>& max_length, bool download) {
            text::TokenizerOptions options{max_length.value_or(0)};
            if (download) options.download = download_tokenizer;
            new (self) Tokenizer(without_gil([&] { return Tokenizer(source, options); }));
          },
          "source"_a, nb::kw_only(), "max_length"_a = nb::none(), "download"_a = true,
          "`source` is a tokenizer.json, a folder that has one or BERT's vocab.txt, or a name on "
          "the\n"
          "Hugging Face hub. By default `max_length` is what the file says, if anything.")
      .def_static("from_json", &Tokenizer::from_json, "json"_a,
                  "From the text of a tokenizer.json.")
      .def("to_json", &Tokenizer::to_json, "That text.")
      .def("encode", nb::overload_cast<std::string_view>(&Tokenizer::encode, nb::const_), "text"_a,
           "The ids with the special ones around them, cut to `max_length`, and without padding.")
      .def("id_to_token", &Tokenizer::id_to_token, "id"_a, "The token that an id stands for.")
      .def("with_max_length", &Tokenizer::with_max_length, "max_length"_a,
           "A copy with another limit, or with 0 none.")
      .def_prop_ro("max_length", &Tokenizer::max_length,
                   "The most ids of a text, or 0 for no limit.")
      .def_prop_ro("size", &Tokenizer::size, "How many ids it has.")
      .def("__len__", &Tokenizer::size)
      .def(
          "__eq__",
          [](const Tokenizer& self, nb::handle other) {
            return nb::isinstance<Tokenizer>(other) && self == nb::cast<Tokenizer>(other);
          },
          "other"_a.none(), nb::sig("def __eq__(self, other: object) -> bool"))
      .def("__getstate__",
           [](const Tokenizer& self) { return State(self.to_json(), self.max_length()); })
      .def("__setstate__",
           [](Tokenizer* self, const State& state) {
             new (self) Tokenizer(Tokenizer::from_json(state.first).with_max_length(state.second));
           })
      .def("__repr__", [](nb::handle self) { return represent(self, {"size", "max_length"}); });
}

void bind_vocabulary(nb::module_& module) {
  nb::class_<Vocabulary>(module, "Vocabulary",
                         "Words and their ids, which count from 0. It never changes.")
      .def(
          "__init__",
          [](Vocabulary* self, const text::Words& words, const std::vector<std::int64_t>& counts,
             const Special& special) {
            new (self) Vocabulary(words, counts, special.value_or(text::SpecialWords()));
          },
          "words"_a, "counts"_a = nb::tuple(), nb::kw_only(), "special"_a = nb::none(),
          "`words` in the order of their ids. Special words that they lack are added.")
      .def_static(
          "load",
          [](const std::filesystem::path& path, const Special& special) {
            return Vocabulary::load(path, special.value_or(text::SpecialWords()));
          },
          "path"_a, nb::kw_only(), "special"_a = nb::none(),
          "Reads a file with a line 'word count' for each id, as TensorLayer writes it.")
      .def("save", &Vocabulary::save, "path"_a, "Writes such a file.")
      .def("__len__", &Vocabulary::size)
      .def("__contains__",
           [](const Vocabulary& self, const std::string& word) {
             return self.id_to_word(self.word_to_id(word)) == word;
           })
      .def(
          "__eq__",
          [](const Vocabulary& self, nb::handle other) {
            return nb::isinstance<Vocabulary>(other) && self == nb::cast<Vocabulary>(other);
          },
          nb::sig("def __eq__(self, other: object, /) -> bool"))
      .def(
          "__reduce__",
          [](const Vocabulary& self) {
            const auto word = [&](std::int32_t id) { return self.id_to_word(id); };
            const text::SpecialWords special{word(self.start_id()), word(self.end_id()),
                                             word(self.unknown_id()), word(self.pad_id())};
            const nb::object make =
                nb::module_::import_("functools")
                    .attr("partial")(nb::type<Vocabulary>(),
                                     "special"_a = nb::cast(special, nb::rv_policy::copy));
            return nb::make_tuple(make, nb::make_tuple(self.words(), self.counts()));
          },
          nb::sig("def __reduce__(self) -> tuple[object, ...]"))
      .def_prop_ro("size", &Vocabulary::size, "How many ids it has.")
      .def_prop_ro("words", &Vocabulary::words, "A copy of the words, by their ids.")
      .def_prop_ro("counts", &Vocabulary::counts, "How often each occurred.")
      .def_prop_ro("start_id", &Vocabulary::start_id, "That of the start word.")
      .def_prop_ro("end_id", &Vocabulary::end_id, "That of the end word.")
      .def_prop_ro("unknown_id", &Vocabulary::unknown_id, "What any other word gets.")
      .def_prop_ro("pad_id", &Vocabulary::pad_id, "That of the pad word.")
      .def("word_to_id", &Vocabulary::word_to_id, "word"_a, "A word's id, or the unknown id.")
      .def("id_to_word", &Vocabulary::id_to_word, "id"_a, "An id's word, or the unknown word.")
      .def("encode", &Vocabulary::encode, "words"_a, "The id of each word.")
      .def(
          "decode", [](const Vocabulary& self, const text::Ids& ids) { return self.decode(ids); },
          "ids"_a, "The word of each id.")
      .def(
          "lookup_table", &Vocabulary::lookup_table, "other"_a,
          "A table for graphs, from the ids of `other` to this vocabulary's ids of the same words.")
      .def("__repr__", [](nb::handle self) { return represent(self, {"size"}); });
  module.def(
      "create_vocab",
      [](const std::vector<text::Words>& sentences, std::int64_t min_count, std::int64_t max_size,
         const Special& special) {
        return text::create_vocab(sentences, {min_count, max_size},
                                  special.value_or(text::SpecialWords()));
      },
      "sentences"_a, nb::kw_only(), "min_count"_a = 1, "max_size"_a = 0, "special"_a = nb::none(),
      "The pad word, and then the words of these lists by falling count. A `max_size` of 0 is no "
      "limit.");
}

void bind_padding(nb::module_& module) {
  nb::enum_<text::Side>(module, "Side", "The start of a sequence, or its end. Its name will do.")
      .value("pre", text::Side::pre)
      .value("post", text::Side::post);
  module.def(
      "pad_sequences",
      [](const std::vector<ArrayLike>& sequences, std::optional<std::int64_t> max_length,
         const Named<text::Side>& padding, const Named<text::Side>& truncating, double value) {
        std::vector<Tensor> tensors;
        bool has_fractions = false;
        for (const ArrayLike& sequence : sequences) {
          const Tensor& added = tensors.emplace_back(to_tensor(sequence));
          has_fractions |=
              added.size() > 0 && (added.dtype() == DType::f32 || added.dtype() == DType::f64);
        }
        for (Tensor& tensor : tensors) tensor = tensor.to(has_fractions ? DType::f32 : DType::i32);
        return text::pad_sequences(tensors,
                                   {max_length, to_enum(padding), to_enum(truncating), value});
      },
      "sequences"_a, "max_length"_a = nb::none(), nb::kw_only(), "padding"_a = "post",
      "truncating"_a = "pre", "value"_a = 0.0,
      "Sequences of numbers or of vectors as one int32 or float32 array, by default as long as the "
      "longest.");
  module.def(
      "padding_mask",
      [](const ArrayLike& padded, double value) {
        return text::padding_mask(to_tensor(padded), value);
      },
      "padded"_a, "value"_a = 0.0, "True up to each row's last step that is not all `value`.");
  module.def("add_start_id", text::add_start_id, "sequences"_a, "id"_a,
             "Each sequence with `id` before it.");
  module.def("add_end_id", text::add_end_id, "sequences"_a, "id"_a,
             "Each sequence with `id` after it.");
  module.def(
      "language_model_batches",
      [](const ArrayLike& ids, std::int64_t batch_size, std::int64_t steps) {
        const Tensor stream = to_tensor(ids).to(DType::i32);
        if (stream.shape().rank() != 1)
          throw ShapeError("ids must be one stream, but have shape " + to_string(stream.shape()));
        return text::language_model_batches(stream.values<std::int32_t>(), batch_size, steps);
      },
      "ids"_a, "batch_size"_a, "steps"_a,
      "Batches of 'x' and 'y', which is one step ahead. Each row goes on in the next batch.");
}

}  // namespace

void bind_text(nb::module_& module) {
  using Word = std::optional<std::string>;
  const text::SentenceOptions usual;
  module.def(
      "process_sentence",
      [](const std::variant<std::string, nb::bytes>& sentence, const Word& start_word,
         const Word& end_word, bool inner_periods) {
        const auto* bytes = std::get_if<nb::bytes>(&sentence);
        return text::process_sentence(
            bytes != nullptr ? std::string_view(bytes->c_str(), bytes->size())
                             : std::get<std::string>(sentence),
            {start_word.value_or(""), end_word.value_or(""), inner_periods});
      },
      "sentence"_a, nb::kw_only(), "start_word"_a.none() = usual.start_word,
      "end_word"_a.none() = usual.end_word, "inner_periods"_a = false,
      "Normalises, lower-cases and splits as the Penn Treebank does; Chinese and Japanese by "
      "character.\n\nNone leaves the start or the end word out. `inner_periods` is for texts of "
      "several sentences.");
  bind_record<text::SpecialWords>(module, "SpecialWords",
                                  "Those that a vocabulary lacks are added at its end.");
  bind_record<text::VocabularyOptions>(module, "VocabularyOptions",
                                       "For the vocabulary of a data set: see create_vocab.");
  bind_vocabulary(module);
  bind_tokenizer(module);
  bind_padding(module);
}

}  // namespace covey::python
