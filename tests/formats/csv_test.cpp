#include "formats/csv.h"

#include <cstdlib>
#include <random>

#include "support/process.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using namespace std::string_literals;
using Grid = std::vector<std::vector<std::string>>;

/// Of text in which each byte is the character of that number.
std::string utf16(const std::string& latin, bool is_big_endian = false) {
  std::string bytes;
  for (const char letter : latin)
    bytes += is_big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return bytes;
}

class Csv : public testing::Test {
 protected:
  /// The header, and then the rows.
  Grid read(const std::string& bytes, const formats::CsvOptions& options = {}) const {
    const formats::CsvFile file(folder.write("a.csv", bytes), options);
    Grid grid = {file.columns()};
    for (std::int64_t row = 0; row < file.row_count(); ++row) file.read(row, grid.emplace_back());
    return grid;
  }

  Folder folder;
};

TEST_F(Csv, FilesAsSpreadsheetsSaveThemGiveTheCleanCells) {
  const Grid clean = {{"city", "n", "m"}, {"Zürich", "1", "2"}, {"Bern", "3", ""}};
  const std::string latin = "city,n,m\nZ\xFCrich,1,2\nBern,3,\n";
  for (const std::string& bytes : {
           "city,n,m\nZürich,1,2\nBern,3,"s,
           "\xEF\xBB\xBF"s + "city,n,m\r\nZürich,1,2\r\nBern,3,\r\n",
           "city,n,m\rZürich,1,2\rBern,3,\r"s,
           "city\tn\tm\nZürich\t1\t2\nBern\t3\t\n"s,
           "sep=;\ncity;n;m\nZürich;1;2\nBern;3;\n"s,
           "\"city\", \"n\" ,m \n\"Zürich\",\"1\",2\nBern,3,\"\"\n"s,
           "\n\ncity,n,m,,\nZürich,1,2,,\n,,,,\n  \nBern,3,,,\n,,,,\n"s,
           "Towns, 2024\n\ncity,n,m\nZürich,1,2\nBern,3,\n"s,
           "Towns,,\nSaved:,2024-01-01,\n,,\ncity,n,m\nZürich,1,2\nBern,3,\n"s,
           latin,
           "\xFF\xFE" + utf16(latin),
           "\xFE\xFF" + utf16(latin, true),
           utf16(latin),
       }) {
    EXPECT_EQ(read(bytes), clean) << bytes;
    EXPECT_TRUE(formats::looks_like_text(bytes)) << bytes;
  }
  EXPECT_FALSE(formats::looks_like_text("\x89PNG\r\n\x1A\n\0\0\0\rIHDR"s));
}

TEST_F(Csv, SemicolonsWinOverDecimalCommas) {
  EXPECT_EQ(read("a, cm;b, cm\n1,5;2,5\n"), (Grid{{"a, cm", "b, cm"}, {"1,5", "2,5"}}));
  EXPECT_EQ(read("a,b\nx;y,2\nu;v,3\n"), (Grid{{"a", "b"}, {"x;y", "2"}, {"u;v", "3"}}));
  EXPECT_EQ(read("a b\n1 2\n", {.delimiter = " "}), (Grid{{"a", "b"}, {"1", "2"}}));
  EXPECT_ERROR(ArgumentError, read("a\n1\n", {.delimiter = ";;"}), "one character");
}

TEST_F(Csv, QuotesHoldDelimitersAndLinesAndMeanNothingWithinACell) {
  EXPECT_EQ(read("a,b\n\"x,\r\n\"\"y\"\"\",5\" disk\n\"5\" disk,2\n"),
            (Grid{{"a", "b"}, {"x,\n\"y\"", "5\" disk"}, {"\"5\" disk", "2"}}));
}

TEST_F(Csv, DamageIsExplainedWithItsLine) {
  EXPECT_ERROR(DataError, read(""), "a.csv: the file is empty");
  EXPECT_ERROR(DataError, read("\n,,\n"), "a.csv: the file is empty");
  EXPECT_ERROR(DataError, read("a,b\n"), "a.csv:1: there are no rows");
  EXPECT_ERROR(DataError, read("a,b\n\"x\r\ny\",2\n\n3\n4,5\n"), "a.csv:5: this row has 1 cell,");
  EXPECT_ERROR(DataError, read("a,b\n1,2,3\n1,5,6\n"), "a.csv:2: this row has 3 cells");
  EXPECT_ERROR(DataError, read("a,b\n1,2\n1,234,\n4,5\n"), "a.csv:3: this row has 3 cells");
  EXPECT_ERROR(DataError, read("a,b\n1,2\n3,\"x\n4,y\n"), "a.csv:3: a quote that opens cell 2");
  EXPECT_ERROR(DataError, read("a,b\n1,\"x\n3,\"y\"\n"), "a.csv:2: a quote that opens cell 2");
  EXPECT_ERROR(DataError, read("a,b\nx,1\ny,2\nTotal,3\n"), "a.csv:4: the last row looks like");
}

TEST_F(Csv, OtherEncodingsMustBeNamed) {
  const std::string moscow = "a,b\n1,x\n2,\xCC\xEE\xF1\xEA\xE2\xE0\n";
  EXPECT_ERROR(DataError, read(moscow), "a.csv:3: this line is not UTF-8");
  EXPECT_EQ(read(moscow, {.encoding = "windows-1251"})[2][1], "Москва");
  EXPECT_ERROR(DataError, read("a,b\n1,ü\n2,\xFC\n"), "a.csv:3: this line is not UTF-8");
  EXPECT_ERROR(DataError, read("\xFF\xFE" + utf16("a,b\n1,2") + "x"), "a.csv:2: this line is cut");
  EXPECT_ERROR(ArgumentError, read("a\n1\n", {.encoding = "klingon"}), "unknown encoding");
}

TEST_F(Csv, LinesOfTextEndInAnyWay) {
  EXPECT_EQ(formats::read_text_lines(folder.write("a", "\xFF\xFE" + utf16("\xE9\r\n\nb\rc"))),
            (std::vector<std::string>{"é", "", "b", "c"}));
}

TEST_F(Csv, LinesThatThreadsFindAheadAreRowsOnlyOutsideQuotes) {
  std::mt19937 random(1);
  std::string text = "n,text\n";
  std::vector<int> lines;
  for (int line = 2; text.size() < 12'000'000; ++line) {
    const auto kind = random() % 20000;
    if (kind == 0) {
      text += "\n";
      continue;
    }
    text += std::to_string(lines.size()) + ",";
    lines.push_back(line);
    if (kind == 1) {
      text += '"';
      for (int inner = 0; inner < 70000; ++inner, ++line) text += "7,no\n";
      text += '"';
    } else {
      text.append(kind == 2 ? 300000 : kind % 50, 'x');
    }
    text += kind % 2 == 0 ? "\n" : "\r\n";
  }
  const formats::CsvFile file(folder.write("a.csv", text));
  ASSERT_EQ(file.row_count(), std::ssize(lines));
  std::int64_t right = 0;
  file.scan(0, file.row_count(), [&](std::int64_t row, std::span<const std::string_view> cells) {
    right += cells[0] == std::to_string(row) &&
             file.place_of(row).ends_with(":" + std::to_string(lines[row]));
  });
  EXPECT_EQ(right, file.row_count());
}

TEST_F(Csv, LargeFilesAreReadInPlaceOrFromATemporaryCopy) {
  constexpr int kRows = 100000;
  const auto contents = [&](const std::string& accent) {
    std::string text = "number,text\r\n";
    for (int row = 0; row < kRows; ++row)
      text +=
          std::to_string(row) + ",\"" + accent + "\r\n" + std::string(row % 199, 'x') + "\"\r\n";
    return text;
  };
  folder.write("marked", "\xEF\xBB\xBF" + contents("é"));
  folder.write("wide", utf16(contents("\xE9")));
  ASSERT_EQ(std::system(("gzip -1k " + (folder / "marked").string()).c_str()), 0);
  const std::int64_t files_before = open_file_count();
  for (const char* name : {"marked", "wide", "marked.gz"}) {
    const formats::CsvFile file(folder / name);
    EXPECT_EQ(open_file_count(), files_before + 1);
    ASSERT_EQ(file.row_count(), kRows);
    EXPECT_EQ(file.columns()[0], "number");
    EXPECT_TRUE(file.place_of(kRows - 1).ends_with(":200000"));
    on_threads(3, [&](int thread) {
      std::vector<std::string> cells;
      for (int row = thread; row < kRows; row += 33) {
        file.read(row, cells);
        ASSERT_EQ(cells, (std::vector{std::to_string(row), "é\n" + std::string(row % 199, 'x')}));
      }
    });
  }
  EXPECT_EQ(open_file_count(), files_before);
}

TEST_F(Csv, WrittenCellsAreNeverFormulas) {
  for (const char* plain : {"", "abc", "-3", "+1.5e-3", "a-b", "é"})
    EXPECT_EQ(formats::csv_cell(plain), plain);
  for (const std::string formula : {"=1+1", "+a", "-1+1", "@SUM(A1)", "-inf"})
    EXPECT_EQ(formats::csv_cell(formula), "'" + formula);
  EXPECT_EQ(formats::csv_cell(" =a"), "\"' =a\"");
  EXPECT_EQ(formats::csv_cell("a;=b"), "\"a;=b\"");
  EXPECT_EQ(formats::csv_cell("=\"a\",b"), "\"'=\"\"a\"\",b\"");
}

TEST_F(Csv, RandomTablesSurviveARoundTrip) {
  const std::vector<std::string> pieces = {"a", "7", ",", ";", "\t", "\"", "\n", " ", "é", "語"};
  for (unsigned seed = 0; seed < 300; ++seed) {
    std::mt19937 random(seed);
    const char delimiter = ",;\t"[random() % 3];
    const std::string line_end = std::vector{"\n", "\r\n", "\r"}[random() % 3];
    Grid grid(2 + random() % 6, std::vector<std::string>(2 + random() % 4));
    std::string bytes;
    for (std::size_t row = 0; row < grid.size(); ++row) {
      for (std::size_t column = 0; column < grid[row].size(); ++column) {
        std::string& cell = grid[row][column];
        // Neither a blank row nor a formula, which are not meant to come back.
        if (row == 0 || column == 0 || random() % 4 != 0) cell = "c" + std::to_string(column);
        while (row > 0 && !cell.empty() && random() % 3 != 0) cell += pieces[random() % 10];
        bytes += formats::csv_cell(cell);
        bytes += column + 1 < grid[row].size() ? std::string{delimiter} : line_end;
      }
    }
    ASSERT_EQ(read(bytes), grid) << "seed " << seed << "\n" << bytes;
  }
}

}  // namespace
}  // namespace covey::test
