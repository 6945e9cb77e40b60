#include "report/report.h"

#include <gtest/gtest.h>

#include "base/file.h"
#include "formats/json.h"
#include "support/expect.h"
#include "support/samples.h"

// What the page does in a browser is tested in tests/peers/test_report.py.

namespace covey::test {
namespace {

using formats::Json;

constexpr const char* kSummary = R"({
  "format": 1, "metric": "validation_rmse", "goal": "minimize", "best": "0001", "baseline": 9.5,
  "ranking": ["0001", "0000", "0002"],
  "trials": [
    {"id": "0000", "status": "done", "settings": {"units": 8}, "best_epoch": 1,
     "metrics": {"validation_rmse": 3.5}, "error": null},
    {"id": "0001", "status": "done", "settings": {"units": 16}, "best_epoch": 1,
     "metrics": {"validation_rmse": 2.25}, "error": null},
    {"id": "0002", "status": "failed", "settings": {"sizes": [1, 2]}, "best_epoch": null,
     "metrics": {}, "error": "the loss is NaN"}]})";

class ReportTest : public testing::Test {
 protected:
  ReportTest() {
    write_history("0000", R"({"epoch": 1, "steps": 5, "validation_rmse": 3.5})");
    write_history("0001", R"({"epoch": 1, "steps": 5, "validation_rmse": 2.25})");
  }

  void write_history(const std::string& id, const std::string& lines) const {
    make_folder(folder / "trials" / id);
    write_file(folder / "trials" / id / "metrics.jsonl", lines + "\n");
  }

  std::string render_text(const std::string& text) const {
    folder.write("results.json", text);
    return render_report(folder.path());
  }

  std::string render() const { return render_text(summary.dump()); }

  /// With one value changed, at a JSON pointer.
  std::string render_with(const std::string& pointer, const Json& value) const {
    Json changed = summary;
    changed[Json::json_pointer(pointer)] = value;
    return render_text(changed.dump());
  }

  Folder folder;
  Json summary = Json::parse(kSummary);
};

/// As a browser finds it: the element ends at the first "</script".
Json data_in(const std::string& page) {
  const std::size_t start = page.find('>', page.find("id=\"data\"")) + 1;
  return Json::parse(page.substr(start, page.find("</script", start) - start));
}

bool lists_before(const std::string& page, const std::string& first, const std::string& second) {
  return page.find("<td>" + first + "</td>") < page.find("<td>" + second + "</td>") &&
         contains(page, "<td>" + second + "</td>");
}

TEST_F(ReportTest, NamesTheWinnerAndFollowsTheFilesRanking) {
  const std::string page = render_with("/ranking", {"0001", "0002", "0000"});
  EXPECT_TRUE(contains(page, "<h1>Trial 0001 wins</h1>"));
  EXPECT_TRUE(contains(page, "against 9.5000"));
  EXPECT_TRUE(lists_before(page, "0001", "0002"));
  EXPECT_TRUE(lists_before(page, "0002", "0000"));
  EXPECT_TRUE(contains(page, ">[1,2]</td>"));
  EXPECT_TRUE(contains(page, "<dt>trial 0002</dt><dd>the loss is NaN</dd>"));
  EXPECT_FALSE(contains(page, "Confusion matrix"));
}

TEST_F(ReportTest, RanksByScoreIfTheFileHasNoRankingOrGoal) {
  summary.erase("ranking");
  summary.erase("goal");
  const std::string page = render_with("/best", nullptr);
  EXPECT_TRUE(lists_before(page, "0001", "0000"));
  EXPECT_TRUE(lists_before(page, "0000", "0002"));
}

TEST_F(ReportTest, GivesTheSameBytesInAnotherFolder) {
  write_history("0000", "{");
  const std::string page = render();
  const Folder other;
  std::filesystem::copy(folder.path(), other / "moved", std::filesystem::copy_options::recursive);
  EXPECT_EQ(render_report(other / "moved"), page);
}

TEST_F(ReportTest, KeepsUsersTextOutOfTheMarkup) {
  const std::string text = "</script><!--<img src=x onerror=\"a&b\">{{script}}";
  summary["metric"] = text;
  summary["test"] = {{text, 0.5}};
  summary["confusion"] = {{"data", text}, {"classes", {text, text}}, {"counts", {{1, 2}, {3, 4}}}};
  summary["trials"][1]["settings"] = {{text, text}, {"list", {text}}};
  summary["trials"][1]["metrics"][text] = 0.5;
  summary["trials"][2]["error"] = text;
  write_history("0001", Json({{"epoch", 1}, {text, 0.5}}).dump());
  const std::string page = render();
  EXPECT_FALSE(contains(page, "<img"));
  EXPECT_FALSE(contains(page, "<!--"));
  EXPECT_TRUE(
      contains(page, "&lt;/script&gt;&lt;!--&lt;img src=x onerror=&quot;a&amp;b&quot;&gt;{{"));
  EXPECT_EQ(data_in(page)["run"]["metric"], text);
}

TEST_F(ReportTest, ShowsControlCharactersAndBytesThatAreNotUtf8AsSymbols) {
  std::string text = kSummary;
  text.replace(text.find("NaN"), 3, "caf\xE9 \\u0000");
  EXPECT_TRUE(contains(render_text(text), "the loss is caf\uFFFD &#9216;</dd>"));
}

TEST_F(ReportTest, RefusesASummaryThatIsMissingDamagedOrNewer) {
  const std::string path = (folder / "results.json").string();
  EXPECT_ERROR(MissingFileError, render_report(folder.path()), path + ": there is no such file");
  EXPECT_ERROR(DataError, render_text("{\"format\": 1, "), path + ": the file is cut short");
  EXPECT_ERROR(DataError, render_with("/format", 2), path + ": its format is 2");
  EXPECT_ERROR(DataError, render_with("/trials", 7), "damaged");
  EXPECT_ERROR(DataError, render_with("/trials/0/id", "../0"), "\"../0\" is no trial's id");
  EXPECT_ERROR(DataError, render_with("/trials/0/id", "0001"), "lists trial 0001 twice");
  EXPECT_ERROR(DataError, render_with("/trials/0/status", "<b>"), "is no trial's status");
  EXPECT_ERROR(DataError, render_with("/trials/0/epochs", 1e300), "is no count");
  EXPECT_ERROR(DataError, render_with("/best", "0009"), "is not among its trials");
  const Json groups = Json::parse(R"([{"trials": ["0009"], "status": "done", "settings": {}}])");
  EXPECT_ERROR(DataError, render_with("/groups", groups), "\"0009\" is unknown");
  const Json ragged =
      Json::parse(R"({"data": "", "classes": ["a", "b"], "counts": [[1, 2], [3]]})");
  EXPECT_ERROR(DataError, render_with("/confusion", ragged), "is not 2 by 2");
}

TEST_F(ReportTest, LosesOnlyTheCurveOfADamagedOrMissingHistory) {
  EXPECT_FALSE(contains(render(), "No curve for"));
  const auto expect_loss = [&] {
    const std::string page = render();
    EXPECT_TRUE(contains(page, "No curve for trial 0000,"));
    EXPECT_EQ(data_in(page)["curves"].size(), 1);
  };
  for (const char* lines : {"{\"epoch\": 1}\n{\"epo", "[1]", "{\"epoch\": \"one\"}"}) {
    write_history("0000", lines);
    expect_loss();
  }
  std::filesystem::remove_all(folder / "trials" / "0000");
  expect_loss();
}

TEST_F(ReportTest, ThinsALongCurveButKeepsItsBestAndLastEpochs) {
  // With this many curves, each has room for 100 points.
  for (int id = 1000; id < 2000; ++id) {
    summary["trials"].push_back(
        {{"id", std::to_string(id)}, {"status", "unfinished"}, {"settings", Json::object()}});
  }
  std::string lines;
  for (int epoch = 1; epoch <= 500; ++epoch) lines += Json({{"epoch", epoch}}).dump() + "\n";
  write_history("0001", lines);
  const std::string page = render_with("/trials/1/best_epoch", 123);
  const auto epochs = data_in(page)["curves"][0]["epochs"].get<std::vector<int>>();
  EXPECT_EQ(epochs.size(), 102);
  EXPECT_EQ(std::ranges::count(epochs, 123), 1);
  EXPECT_EQ(epochs.back(), 500);
  EXPECT_TRUE(contains(page, "Long curves skip epochs"));
}

}  // namespace
}  // namespace covey::test
