#include <cmath>
#include <numbers>

#include "base/wording.h"
#include "data/tables/cell_text.h"
#include "support/command.h"

namespace covey::test {
namespace {

class SequenceCommand : public CommandTest {
 protected:
  static std::string review(int number) {
    std::string words;
    for (int i = 0; i < number % 23; ++i) words += fmt::format("filler{} ", (number + i) % 7);
    return words + (number % 2 == 0 ? "Great film." : "Awful film.");
  }

  void write_config(const std::string& data, const std::string& layers,
                    const std::string& more = "") const {
    folder.write("c.toml", fmt::format(R"([data]
{}
[model]
layers = [{}, {{ type = "dense", units = "outputs" }}]
[train]
learning_rate = 0.02
epochs = 12
{})",
                                       data, layers, more));
  }

  void write_reviews() const {
    std::string table = "review,stars,mood,reward\n";
    for (int i = 0; i < 120; ++i)
      table += fmt::format("{},{},{},{}\n", review(i), i % 3, i % 2 == 0 ? "good" : "bad",
                           i % 2 == 0 && i % 3 > 0 ? "yes" : "no");
    folder.write("reviews.csv", table);
  }

  /// The cells of one column of the CSV that a command prints.
  std::string column_of(const std::string& arguments, int column) const {
    std::vector<std::string> cells;
    for (const std::string& line : split(covey(arguments), '\n')) {
      if (!line.empty()) cells.push_back(split(line, ',').at(column));
    }
    return join(cells, " ");
  }

  static constexpr const char* kReviews = R"(train = "reviews.csv"
text = "review"
validation = 0.2
)";
  static constexpr const char* kLstm =
      R"({ type = "embedding", units = 8 }, { type = "lstm", name = "memory", units = 8 })";
};

TEST_F(SequenceCommand, TrainsOnATextColumnToTheSameBitsAndPredictsRawText) {
  write_reviews();
  write_config(std::string(kReviews) + "target = 'mood'\nignore = ['stars', 'reward']", kLstm,
               "[sweep.grid]\n'train.batch_size' = [7, 16]\n'model.layers.memory.layers' = [1, 2]");
  covey("train c.toml --out run --workers 3");
  covey("train run/trials/0003/config.toml --out alone --workers 1");
  EXPECT_EQ(text_of("alone/trials/0000/weights.safetensors"),
            text_of("run/trials/0003/weights.safetensors"));
  folder.write("new.csv", "id,Review\n1,a GREAT film.\n2,Unseen awful film.\n3,\n");
  EXPECT_TRUE(column_of("predict run new.csv", 1).starts_with("class good bad "));
  folder.write("new.txt", "Awful film.\nGreat film.\n");
  EXPECT_EQ(column_of("predict run new.txt", 1), "class bad good");
  EXPECT_EQ(formats::Json::parse(covey("evaluate run reviews.csv --json"))["accuracy"], 1);
}

TEST_F(SequenceCommand, JoinsOtherColumnsAfterEachKindOfLayer) {
  write_reviews();
  for (
      const char* layers :
      {R"({ type = "gru", units = 8, bidirectional = true })",
       R"({ type = "conv1d", filters = 8, padding = "valid" }, { type = "global_max_pool" })",
       R"({ type = "positional_encoding" }, { type = "transformer", heads = 2 }, { type = "masked_max_pool" })",
       R"({ type = "residual", layers = [{ type = "attention" }] }, { type = "layer_norm" }, { type = "rnn", units = 8, all_steps = true }, { type = "masked_max_pool" })"}) {
    write_config(
        std::string(kReviews) + "target = 'reward'\nignore = 'mood'",
        fmt::format(
            R"({{ type = "embedding", units = 8 }}, {}, {{ type = "dense", units = 16, activation = "relu" }})",
            layers),
        "batch_size = 4");
    EXPECT_EQ(shell("rm -rf run").status, 0);
    covey("train c.toml --out run");
    // Neither the text nor the stars alone give over 0.84.
    EXPECT_GT(formats::Json::parse(covey("evaluate run reviews.csv --json"))["accuracy"], 0.9)
        << layers;
  }
}

TEST_F(SequenceCommand, TrainsOnAFolderOfTextsForEachClass) {
  EXPECT_EQ(shell("mkdir -p texts/good texts/bad new").status, 0);
  for (int i = 0; i < 60; ++i)
    folder.write(fmt::format("texts/{}/{}.txt", i % 2 == 0 ? "good" : "bad", i), review(i));
  folder.write("texts/bad/empty.txt", "");
  folder.write("texts/README.txt", "No sample.");
  write_config("train = 'texts'", kLstm, "batch_size = 8");
  EXPECT_TRUE(contains(shell("covey train c.toml --out run").err, "1 empty text"));
  folder.write("new/a.txt", "\xEF\xBB\xBFGreat\r\nfilm.\r\n");
  folder.write("new/b.txt", "Awful film.");
  EXPECT_EQ(column_of("predict run new", 0), "file a.txt b.txt");
  EXPECT_EQ(column_of("predict run new", 1), "class good bad");
  folder.write("new/a.txt", "Title,text\nGreat film.");
  EXPECT_EQ(column_of("predict run new/a.txt", 1), "class good");
  folder.write("texts/bad/broken.txt", "fine\nbad \xFF");
  const Outcome refused = shell("covey train c.toml --out other");
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(
      contains(refused.err, "broken.txt:2: this line is not UTF-8, for it has the byte 0xFF"));
}

TEST_F(SequenceCommand, RefusesLayersThatDoNotFitBeforeTraining) {
  write_reviews();
  folder.write_npz("ids.npz", {{"x", Tensor({2, 2}, {1, 2, 12, 0})}, {"y", Tensor({2}, {0, 1})}});
  const std::string reviews = std::string(kReviews) + "target = 'mood'";
  const std::string embedding = R"({ type = "embedding", units = 8 }, )";
  for (const auto& [data, layers, message] : std::vector<std::array<std::string, 3>>{
           {reviews, R"({ type = "lstm", units = 8 })", "text needs an embedding first"},
           {reviews, embedding + R"({ type = "dropout" })", "end its time axis"},
           {reviews, embedding + R"({ type = "batch_norm" })", "use layer_norm"},
           {reviews, embedding + R"({ type = "conv1d", filters = 2, padding = "casual" })",
            R"(c.toml:7: unknown padding "casual"; did you mean "causal"?)"},
           {"train = 'ids.npz'", R"({ type = "embedding", units = 8, size = 10 })",
            "sample 1 has the id 12, but size is 10"}}) {
    write_config(data, layers);
    const Outcome outcome = shell("covey train c.toml --out run");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_TRUE(contains(outcome.err, message));
  }
}

TEST_F(SequenceCommand, LeavesPaddingOutOfTheScoresOfATagger) {
  std::vector<formats::Json> scores;
  for (const int time : {4, 9}) {
    const auto padded = [&](const std::vector<text::Ids>& rows) {
      return text::pad_sequences(rows, {time});
    };
    folder.write_npz("tags.npz", {{"x", padded({{1, 2, 3, 4}, {2, 1}, {3}})},
                                  {"y", padded({{1, 0, 2, 1}, {1, 2}, {2}})}});
    write_config(
        "train = 'tags.npz'",
        R"({ type = "embedding", units = 4 }, { type = "gru", units = 4, all_steps = true })",
        "metrics = ['perplexity']");
    covey(fmt::format("train c.toml --out run{}", time));
    scores.push_back(
        formats::Json::parse(covey(fmt::format("evaluate run{} tags.npz --json", time))));
  }
  for (const char* name : {"loss", "accuracy", "perplexity"})
    EXPECT_NEAR(scores[0][name].get<double>(), scores[1][name].get<double>(), 1e-5) << name;
  EXPECT_NEAR(std::log(scores[0]["perplexity"].get<double>()), scores[0]["loss"].get<double>(),
              1e-6);
  folder.write_npz("new.npz", {{"x", text::pad_sequences({text::Ids{1}, {2, 5}}, {9})}});
  EXPECT_TRUE(contains(shell("covey predict run9 new.npz").err,
                       "sample 1 has the id 5, but those of embedding_0 are 0 to 4"));
}

TEST_F(SequenceCommand, KeepsTheVocabularyThatAnEmbeddingWasTrainedOn) {
  folder.write("a.csv", "review,mood\ngood,1\nbad,0\n");
  folder.write("b.csv", "review,mood\nbad,0\ngood,1\n");
  write_config("train = 'a.csv'\ntext = 'review'\ntarget = 'mood'", kLstm);
  covey("train c.toml --out first");
  covey("train c.toml --out same --set model.weights=first");
  covey(
      "train c.toml --out other --set model.weights=first --set data.train=b.csv "
      "--set train.learning_rate=1e-30");
  EXPECT_EQ(covey("predict other a.csv"), covey("predict first a.csv"));
  folder.write("empty.csv", "review\ngood\n\"\"\nbad\n");
  EXPECT_EQ(column_of("predict first empty.csv", 0), "row 0 1 2");
}

TEST_F(SequenceCommand, DatesForecastsOfTimesWithoutDashes) {
  folder.write("s.csv", "month,y\n202309,1\n202310,2\n202311,4\n202312,3\n");
  write_config("train = 's.csv'\ntarget = 'y'\ntime = 'month'\nwindow = { length = 3 }",
               R"({ type = "flatten" })");
  covey("train c.toml --out run");
  EXPECT_EQ(column_of("predict run s.csv", 0), "month 2023-12-01 2024-01-01");
}

TEST_F(SequenceCommand, ForecastsEachSeriesPastItsLastRow) {
  const auto level = [](int day, int shop) {
    return 1000 * shop + 300 * std::sin(2 * std::numbers::pi * day / 7);
  };
  const auto table = [&](int first) {
    std::string rows = "date,shop,sales\n";
    for (int day = first; day < 182; ++day) {
      for (const int shop : {1, 2})
        rows +=
            fmt::format("{},s{},{}\n", data::describe_date(19723 + day), shop, level(day, shop));
    }
    return rows;
  };
  folder.write("sales.csv", table(0));
  folder.write("recent.csv", table(175));
  write_config(
      "train = 'sales.csv'\ntarget = 'sales'\ntime = 'date'\ngroup = 'shop'\nwindow = { length = "
      "7, horizon = 2 }",
      R"({ type = "gru", units = 16 })", "batch_size = 4\nschedule = 'cosine'\n[sweep]\nfolds = 2");
  covey("train c.toml --out run");
  EXPECT_EQ(column_of("predict run recent.csv --workers 1", 0), "shop s1 s1 s2 s2");
  EXPECT_EQ(column_of("predict run recent.csv", 1),
            "date 2024-07-01 2024-07-02 2024-07-01 2024-07-02");
  EXPECT_EQ(column_of("predict run recent.csv", 2), "step 1 2 1 2");
  const std::vector<std::string> sales = split(column_of("predict run recent.csv", 3), ' ');
  for (int i = 0; i < 4; ++i)
    EXPECT_NEAR(std::stod(sales.at(i + 1)), level(182 + i % 2, 1 + i / 2), 40);
  const auto scores = formats::Json::parse(covey("evaluate run sales.csv --json"));
  EXPECT_EQ(scores["records"], 2 * (182 - 8));
  EXPECT_LT(scores["rmse"], 40);
}

}  // namespace
}  // namespace covey::test
