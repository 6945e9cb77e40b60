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

constexpr const char* kMix = R"({
  "scores": {"validation_rmse": 2.125, "validation_mae": null},
  "shares": {"0000": 0.75, "0001": 0.25}})";

constexpr const char* kDiagnostics = R"({
  "format": 1, "data": "test", "rows": 1200, "is_weighted": true,
  "classes": [{"name": "yes", "share": 0.14, "roc_auc": 0.93, "average_precision": null,
    "roc": [[0, 0], [0.25, null], [1, 1]], "precision_recall": [[0, 1], [1, 0.14]],
    "calibration": [{"predicted": 0.04, "actual": 0.05, "rows": 89}],
    "thresholds": [{"threshold": 0.1, "flagged": 0.3, "precision": null, "recall": 0.9,
                    "specificity": 0.8, "f1": 0.55}]}],
  "targets": [{"name": "price", "points": [[1, 2], [3, 2.5]]}],
  "quantiles": [{"quantile": 0.1, "below": 0.112}],
  "importance": {"metric": "rmse", "rows": 1000,
                 "columns": [["carat", 30], ["depth", -0.001], ["cut", -10], ["x", null]]}})";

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

  /// Likewise, with the change in diagnostics.json.
  std::string diagnose_with(const std::string& pointer, const Json& value) const {
    Json changed = diagnostics;
    changed[Json::json_pointer(pointer)] = value;
    folder.write("diagnostics.json", changed.dump());
    return render();
  }

  Folder folder;
  Json diagnostics = Json::parse(kDiagnostics);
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
  EXPECT_ERROR(DataError, render_with("/format", 3), path + ": its format is 3");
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

TEST_F(ReportTest, ShowsAMixWithItsSharesAndTheBestSettingsScore) {
  summary["format"] = 2;
  const std::string page = render_with("/mix", Json::parse(kMix));
  EXPECT_TRUE(contains(page, "<h1>A mix of 2 trials wins</h1>"));
  EXPECT_TRUE(contains(page, "<dd>2.1250</dd><dd class=\"note\">best setting: 2.2500<br>against"));
  EXPECT_TRUE(contains(page, "<dt>validation_mae</dt><dd>NaN</dd>"));
  EXPECT_TRUE(contains(page, "<bdi>trial 0000</bdi> <b>75.0%</b></span> <span><bdi>trial 0001"));
  EXPECT_TRUE(contains(page, "<tr class=\"winner\"><td data-value=\"2\">2</td><td>0000</td>"));
  EXPECT_TRUE(contains(page, "<tr><td data-value=\"3\">"));
}

TEST_F(ReportTest, AddsUpTheSharesOfASettingsTrials) {
  summary["mix"] = Json::parse(kMix);
  const std::string page = render_with("/groups", Json::parse(R"([
    {"trials": ["0000", "0001"], "status": "done", "settings": {"name": "<wide>"},
     "mean": {"validation_rmse": 2.875}, "deviation": {"validation_rmse": 0.884}}])"));
  EXPECT_TRUE(contains(page, "<h1>A mix of 2 trials from 1 setting wins</h1>"));
  EXPECT_TRUE(contains(page, "<bdi>&lt;wide&gt;</bdi> <b>100.0%</b>"));
  EXPECT_TRUE(contains(page, "best setting: 2.88 <small>± 0.88</small>"));
}

TEST_F(ReportTest, RefusesADamagedMix) {
  summary["mix"] = Json::parse(kMix);
  EXPECT_ERROR(DataError, render_with("/mix/shares", {{"0009", 1}}), "\"0009\" is not among");
  EXPECT_ERROR(DataError, render_with("/mix/shares", {{"0000", -1}}), "has a share of -1");
  EXPECT_ERROR(DataError, render_with("/mix/shares", {{"0000", nullptr}}), "has a share of nan");
  EXPECT_ERROR(DataError, render_with("/mix/shares", Json::object()), "its mix has no trials");
  EXPECT_ERROR(DataError, render_with("/mix/scores", "high"), "damaged");
}

TEST_F(ReportTest, HasNoSectionForDiagnosticsThatAreAbsent) {
  const std::string page = render();
  for (const char* id : {"id=\"classes\"", "id=\"targets\"", "id=\"importance\""})
    EXPECT_FALSE(contains(page, id));
  folder.write("diagnostics.json", R"({"format": 1, "data": "test", "rows": 5, "classes": []})");
  EXPECT_EQ(render(), page);
}

TEST_F(ReportTest, WritesTheTablesOfTheDiagnosticsAndPassesOnTheirCurves) {
  const std::string page = diagnose_with("/data", "validation");
  EXPECT_TRUE(contains(page, "on 1,200 rows of validation data, with the rows' weights."));
  EXPECT_TRUE(
      contains(page, "0.1</th><td>30.0%</td><td>–</td><td>90.0%</td><td>80.0%</td><td>0.550"));
  EXPECT_TRUE(contains(page, "0.1</th><td>10.0%</td><td>11.2%</td>"));
  EXPECT_TRUE(contains(page, "The charts show 2 of them."));
  EXPECT_EQ(data_in(page)["classes"][0]["roc"], diagnostics["classes"][0]["roc"]);
  EXPECT_EQ(data_in(page)["targets"], diagnostics["targets"]);
}

TEST_F(ReportTest, DrawsImportanceFromZeroAndCountsTheColumnsThatItLeavesOut) {
  std::string page = diagnose_with("/importance/rows", nullptr);
  EXPECT_TRUE(
      contains(page, R"(30.00</td><td><div class="done" style="--start:0.2500;--length:0.75)"));
  EXPECT_TRUE(
      contains(page, R"(-10.00</td><td><div class="pruned" style="--start:0.0000;--length:0.25)"));
  EXPECT_TRUE(contains(page, "depth</bdi></th><td>0.00</td>"));
  EXPECT_TRUE(contains(page, "x</bdi></th><td>NaN</td><td></td>"));
  EXPECT_FALSE(contains(page, "covey explain"));
  Json columns = Json::array();
  for (int i = 1; i <= 5'000; ++i) columns.push_back({"c" + std::to_string(i), 0});
  page = diagnose_with("/importance/columns", columns);
  EXPECT_TRUE(contains(page, ">c20<"));
  EXPECT_FALSE(contains(page, ">c21<"));
  EXPECT_TRUE(contains(page, "And 4,980 more columns; <code>covey explain</code> lists all."));
}

TEST_F(ReportTest, KeepsTheNamesInTheDiagnosticsOutOfTheMarkup) {
  const std::string text = "</script><!--<img src=x>{{script}}";
  for (const char* pointer : {"/data", "/classes/0/name", "/targets/0/name", "/importance/metric",
                              "/importance/columns/0/0"}) {
    const std::string page = diagnose_with(pointer, text);
    EXPECT_FALSE(contains(page, "<img")) << pointer;
    EXPECT_FALSE(contains(page, "<!--")) << pointer;
  }
  EXPECT_EQ(data_in(diagnose_with("/classes/0/name", text))["classes"][0]["name"], text);
  EXPECT_EQ(data_in(diagnose_with("/targets/0/name", text))["targets"][0]["name"], text);
}

TEST_F(ReportTest, RefusesDiagnosticsThatAreDamagedOrNewer) {
  const std::string path = (folder / "diagnostics.json").string();
  folder.write("diagnostics.json", "{\"format\": 1, ");
  EXPECT_ERROR(DataError, render(), path + ": the file is cut short");
  EXPECT_ERROR(DataError, diagnose_with("/format", 2), path + ": its format is 2");
  EXPECT_ERROR(DataError, diagnose_with("/rows", -1), "-1 is no count");
  EXPECT_ERROR(DataError, diagnose_with("/classes", 7), "damaged");
  EXPECT_ERROR(DataError, diagnose_with("/classes/0/roc/0", {1, 2, 3}), "[1,2,3] is no pair");
  EXPECT_ERROR(DataError, diagnose_with("/classes/0/thresholds/0", Json::object()), "damaged");
  EXPECT_ERROR(DataError, diagnose_with("/targets/0/points/0/1", "two"), "damaged");
  EXPECT_ERROR(DataError, diagnose_with("/importance/columns/0", "carat"), "is no pair");
}

}  // namespace
}  // namespace covey::test
