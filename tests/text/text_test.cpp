#include <random>

#include "base/file.h"
#include "base/wording.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using text::Ids;
using text::Vocabulary;
using text::Words;

std::string tokens(std::string_view sentence, bool inner_periods = false) {
  return join(text::process_sentence(sentence, {"", "", inner_periods}), "|");
}

Vocabulary counted_example() {
  return text::create_vocab(
      {text::process_sentence("one two , three"), text::process_sentence("four five five")});
}

TEST(Sentences, AreLowerCasedAndWrappedInEitherSpecialWord) {
  EXPECT_EQ(text::process_sentence("How are you?"),
            (Words{"<S>", "how", "are", "you", "?", "</S>"}));
  EXPECT_EQ(text::process_sentence("Hi", {.start_word = ""}), (Words{"hi", "</S>"}));
  EXPECT_EQ(text::process_sentence(" \t\n", {"", ""}), Words());
}

TEST(Sentences, AreSplitAsInThePennTreebank) {
  EXPECT_EQ(tokens("(a)[b]{c};@#$%&?!d...e--f"), "(|a|)|[|b|]|{|c|}|;|@|#|$|%|&|?|!|d|...|e|--|f");
  EXPECT_EQ(tokens("At 3:30, pay 1,000:now,"), "at|3:30|,|pay|1,000|:|now|,");
  EXPECT_EQ(tokens("Mr. Li left. He won."), "mr.|li|left.|he|won|.");
  EXPECT_EQ(tokens("It's I'm he'd we'll they're I've can't"),
            "it|'s|i|'m|he|'d|we|'ll|they|'re|i|'ve|ca|n't");
  EXPECT_EQ(tokens("well-known and/or cannot"), "well-known|and/or|can|not");
  EXPECT_EQ(tokens(R"(She said "the boys' ball.")"), "she|said|``|the|boys|'|ball|.|''");
  EXPECT_EQ(tokens("Mr. Li left the U.S. for good. He won.", true),
            "mr.|li|left|the|u.s.|for|good|.|he|won|.");
}

TEST(Sentences, AreNormalisedAndChineseAndJapaneseGoByCharacter) {
  EXPECT_EQ(tokens("CAFE\u0301 \uFB01n ＡＢＣ Straße ΟΔΟΣ soft\u00ADly don’t"),
            "café|fin|abc|straße|οδος|softly|do|n't");
  EXPECT_EQ(tokens("我爱GPU。ねこがスキ！한국어 말"), "我|爱|gpu|。|ね|こ|が|ス|キ|!|한국어|말");
  EXPECT_ERROR(DataError, tokens("caf\xE9 au lait"), "not UTF-8: its byte 3 is 0xE9");
}

TEST(Vocabularies, RankWordsByCountAndThenByFirstAppearance) {
  const Vocabulary vocabulary = counted_example();
  EXPECT_EQ(vocabulary.words(),
            (Words{"<PAD>", "<S>", "</S>", "five", "one", "two", ",", "three", "four", "<UNK>"}));
  EXPECT_EQ(vocabulary.encode({"five", "six"}), (Ids{3, 9}));
  EXPECT_EQ(vocabulary.decode(Ids{8, 10, -1}), (Words{"four", "<UNK>", "<UNK>"}));
  const Folder folder;
  vocabulary.save(folder / "words.txt");
  EXPECT_EQ(read_file(folder / "words.txt"),
            "<PAD> 0\n<S> 2\n</S> 2\nfive 2\none 1\ntwo 1\n, 1\nthree 1\nfour 1\n");
}

TEST(Vocabularies, KeepOnlyCommonWordsAndFitTheirSize) {
  const std::vector<Words> sentences = {{"c", "b", "a", "a", "b", "a"}};
  EXPECT_EQ(text::create_vocab(sentences, {.min_count = 2}).words(),
            (Words{"<PAD>", "a", "b", "<S>", "</S>", "<UNK>"}));
  EXPECT_EQ(text::create_vocab(sentences, {.max_size = 5}).words(),
            (Words{"<PAD>", "a", "<S>", "</S>", "<UNK>"}));
  EXPECT_ERROR(ArgumentError, text::create_vocab(sentences, {.max_size = 3}), "max_size");
}

TEST(Vocabularies, LoadWithAByteOrderMarkAndAnyLineEnds) {
  const Folder folder;
  const Vocabulary guide = Vocabulary::load(
      folder.write("a", "\xEF\xBB\xBF<PAD> 0\r\nfive 2\r\n<S> 2\r\n</S> 2\r\n\r\n"));
  EXPECT_EQ((Ids{guide.pad_id(), guide.start_id(), guide.end_id(), guide.unknown_id()}),
            (Ids{0, 2, 3, 4}));
  EXPECT_EQ(Vocabulary::load(folder.write("b", "cat\ndog")).words(),
            (Words{"cat", "dog", "<S>", "</S>", "<UNK>", "<PAD>"}));
}

TEST(Vocabularies, NameTheLineThatIsWrong) {
  const Folder folder;
  const auto load = [&](const std::string& lines) { Vocabulary::load(folder.write("v", lines)); };
  EXPECT_ERROR(DataError, load("a 3\nb 2\na 1\n"), "v:3: the word \"a\" is on line 1 already");
  EXPECT_ERROR(DataError, load("a 3\n\nb 2\n"), "v:2: the line is empty");
  EXPECT_ERROR(DataError, load("new york 3\n"), "v:1: expected a word");
  EXPECT_ERROR(DataError, load("a 3\ncaf\xE9 2\n"),
               "v:2: this line is not UTF-8, for it has the byte 0xE9");
  EXPECT_ERROR(DataError, Vocabulary(Words{"a", "b", "a"}), "words 0 and 2 are both \"a\"");
}

TEST(Vocabularies, OfAnyTextSurviveTheirFile) {
  const std::vector<std::string> parts = {"a",  "B",  " ", "\n",     "\r",     "'", ".",
                                          "\"", "猫", "é", "\u00A0", "\uFEFF", "1", "\u2028"};
  std::mt19937 random(1);
  const Folder folder;
  for (int round = 0; round < 20; ++round) {
    std::string sentence;
    for (int i = 0; i < 200; ++i) sentence += parts[random() % parts.size()];
    const Vocabulary made = text::create_vocab({text::process_sentence(sentence)});
    made.save(folder / "v");
    EXPECT_EQ(Vocabulary::load(folder / "v").words(), made.words());
    EXPECT_EQ(Vocabulary::load(folder / "v").counts(), made.counts());
  }
}

TEST(Vocabularies, FillALookupTableInAGraph) {
  const Vocabulary own(Words{"<PAD>", "four", "five"});
  const Graph graph;
  const Value ids = graph.constant(Tensor({5}, {0, 3, 4, 8, 99}));
  EXPECT_EQ(numbers(evaluate(own.lookup_table(counted_example()).lookup(ids))),
            (Numbers{0, 2, 5, 1, 5}));
}

TEST(Padding, FillsAndCutsOnEitherSide) {
  const std::vector<Ids> rows = {{1, 1, 1, 1, 1}, {2, 2, 2}, {3, 3}};
  EXPECT_EQ(numbers(text::pad_sequences(rows)),
            (Numbers{1, 1, 1, 1, 1, 2, 2, 2, 0, 0, 3, 3, 0, 0, 0}));
  const std::vector<Ids> counting = {{1, 2, 3}, {4}, {}};
  EXPECT_EQ(numbers(text::pad_sequences(counting, {2})), (Numbers{2, 3, 4, 0, 0, 0}));
  EXPECT_EQ(numbers(text::pad_sequences(counting, {2, text::Side::pre, text::Side::post, 9})),
            (Numbers{1, 2, 9, 4, 9, 9}));
  EXPECT_ERROR(DataError, text::pad_sequences(counting, {.value = 0.5}), "value");
}

TEST(Padding, TakesVectorsAsSteps) {
  const Tensor padded =
      text::pad_sequences({floats({2, 2}, {1, 2, 3, 0}), Tensor(), floats({1, 2}, {0, 6})});
  EXPECT_EQ(padded.shape(), (Shape{3, 2, 2}));
  EXPECT_EQ(numbers(padded), (Numbers{1, 2, 3, 0, 0, 0, 0, 0, 0, 6, 0, 0}));
  EXPECT_EQ(numbers(text::padding_mask(padded)), (Numbers{1, 1, 0, 0, 1, 0}));
  EXPECT_ERROR(ShapeError, text::pad_sequences({floats({1, 2}, {1, 2}), floats({1, 1}, {1})}),
               "sequence 1 is f32 [1, 1]");
}

TEST(Padding, AddsStartAndEndIds) {
  EXPECT_EQ(text::add_end_id(text::add_start_id({{4, 5}, {}}, 1), 2),
            (std::vector<Ids>{{1, 4, 5, 2}, {1, 2}}));
}

TEST(LanguageModelBatches, GoOnRowByRowWithTargetsOneAhead) {
  Ids stream(21);
  std::iota(stream.begin(), stream.end(), 0);
  const std::vector<NamedTensors> batches = text::language_model_batches(stream, 2, 3);
  ASSERT_EQ(batches.size(), 3);
  EXPECT_EQ(numbers(batches[0].at("x")), (Numbers{0, 1, 2, 10, 11, 12}));
  EXPECT_EQ(numbers(batches[2].at("y")), (Numbers{7, 8, 9, 17, 18, 19}));
  EXPECT_ERROR(ArgumentError, text::language_model_batches(stream, 7, 3), "21 ids are too few");
}

}  // namespace
}  // namespace covey::test
