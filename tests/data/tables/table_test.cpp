#include "covey/table.h"

#include <cmath>
#include <cstdlib>

#include "base/wording.h"
#include "data/sample_keys.h"
#include "data/sample_reader.h"
#include "data/tables/coding.h"
#include "data/tables/csv_table.h"
#include "data/tables/typed_column.h"
#include "formats/json.h"
#include "support/samples.h"

namespace covey::test {
namespace {

using Texts = std::vector<std::string>;

Numbers field(const data::Source& source, const std::string& name) {
  return numbers(data::read_field(source, data::require_field(source, name), 0, source.size()));
}

std::string notes(const data::Source& source) { return join(source.notes(), "\n"); }

data::Source coded_as(const data::Source& training, const data::Source& other) {
  return other.reader().reinterpreted(data::preprocessing_of(training));
}

/// `header`, and then `row(n)` for each n below `count`.
std::string lines(std::string header, int count, const std::function<std::string(int)>& row) {
  for (int n = 0; n < count; ++n) header += "\n" + row(n);
  return header;
}

class Tables : public testing::Test {
 protected:
  data::Source open(const std::string& text, const data::OpenOptions& options = {}) const {
    return data::open_csv(folder.write("a.csv", text), options);
  }
  Numbers x(const std::string& text, const data::OpenOptions& options = {}) const {
    return field(open(text, options), "x");
  }
  data::Source pets() const {
    return open(
        "Tag,Size,Colour,Born,Tame,Kind\n"
        "a,1,red,2024-01-01,TRUE,dog\n"
        "b,5, blue ,2024-01-03,false,cat\n"
        "c,NA,red,,,dog\n",
        {.target = {" kind"}, .id = "TAG"});
  }

  Folder folder;
};

TEST_F(Tables, EachKindOfColumnIsCodedAndDescribed) {
  const data::Source source = pets();
  EXPECT_EQ(data::describe_fields(source.fields()), "x f32 [6], y i32 []");
  EXPECT_EQ(field(source, "x"),
            (Numbers{-1, 0, 1, 0, -1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0.5}));
  EXPECT_EQ(field(source, "y"), (Numbers{1, 0, 1}));
  EXPECT_EQ(source.classes(), (Texts{"cat", "dog"}));
  EXPECT_EQ(data::id_name(source) + data::id_of(source, 1), "Tagb");
  EXPECT_EQ(
      notes(source),
      "Tag     left out  the id\n"
      "Size    number    mean 3, deviation 2; 1 empty cell filled with the mean\n"
      "Colour  category  one-hot, 2 values and a place for others: \"blue\", \"red\"\n"
      "Born    date      mean 2024-01-02, deviation 1 days; 1 empty cell filled with the mean\n"
      "Tame    boolean   0 or 1, mean 0.5; 1 empty cell filled with the mean\n"
      "Kind    target    2 classes: \"cat\", \"dog\"");
}

TEST_F(Tables, ColumnsInMemoryAreCodedAsTheFileIs) {
  const data::Source source = data::from_columns({{"Tag", Texts{"a", "b", "c"}},
                                                  {"Size", Numbers{1, 5, NAN}},
                                                  {"Colour", Texts{"red", "blue", "red"}},
                                                  {"Born", Texts{"2024-01-01", "2024-01-03", ""}},
                                                  {"Tame", Texts{"yes", "no", ""}},
                                                  {"Kind", Texts{"dog", "cat", "dog"}}},
                                                 {.target = {"kind"}, .id = "tag"});
  EXPECT_TRUE(*data::preprocessing_of(source).find<data::TableCoding>() ==
              *data::preprocessing_of(pets()).find<data::TableCoding>());
  EXPECT_TRUE(same_bits(source.read(0, 3), pets().read(0, 3)));
  EXPECT_ERROR(ShapeError, data::from_columns({{"a", Numbers{1}}, {"b", Numbers{1, 2}}}),
               "column \"b\" has 2 values, but column \"a\" has 1");
}

TEST_F(Tables, ASubsetFitsItsOwnRowsButKeepsTheKindsOfTheWhole) {
  const data::Source whole =
      open("a,b,y\n1,1,1\n3,2,1\n100,u,2.5\n7,v,0\n7,w,0\n", {.target = {"y"}});
  const data::Source part = whole.reader().subset(data::IndexList({1, 0}));
  EXPECT_EQ(field(part, "x"), (Numbers{1, 0, 1, 0, -1, 1, 0, 0}));
  EXPECT_EQ(part.fields()[1].dtype, DType::f32);
  EXPECT_EQ(data::preprocessing_of(part).target_deviations, Numbers{1});
  const data::Source rest = coded_as(part, whole).reader().subset(data::IndexList({2}));
  EXPECT_EQ(field(rest, "x"), (Numbers{98, 0, 0, 1}));
  EXPECT_TRUE(rest.reader().place_of(0).ends_with("a.csv:4"));
}

TEST_F(Tables, NewFilesAreMatchedByName) {
  const data::Source training = pets();
  const data::Source one =
      coded_as(training, open("tame;BORN;note;colour ;size\n1;04.01.2024;x;green;3,5\n"));
  EXPECT_EQ(data::describe_fields(one.fields()), "x f32 [6]");
  EXPECT_EQ(field(one, "x"), (Numbers{0.25, 0, 0, 1, 2, 1}));
  EXPECT_EQ(data::id_name(one), "row");
  EXPECT_TRUE(contains(notes(one), "1 cell with others"));

  const std::string header = "size,colour,born,tame,kind,tag\n";
  EXPECT_EQ(coded_as(training, open(header + "1,red,,no,,z\n")).fields().size(), 1);
  const data::Source fish = coded_as(training, open(header + "1,red,,no,fish,z\n"));
  EXPECT_EQ(data::id_of(fish, 0), "z");
  EXPECT_EQ(field(fish, "x").size(), 6);
  EXPECT_ERROR(DataError, field(fish, "y"),
               "a.csv:2: the class \"fish\" in column \"Kind\" is in no");
  EXPECT_ERROR(DataError, coded_as(training, open("size,color,tame\n1,a,no\n")).fields(),
               "lacks 2 columns that the model was trained with: \"Colour\", \"Born\"; its other "
               "columns are color");
  EXPECT_ERROR(DataError, coded_as(banded(3), training), "the training data was none");
}

TEST_F(Tables, TheDecimalMarkIsFoundOutOrAskedFor) {
  const auto y = [&](const std::string& text, const std::string& decimal = "") {
    return field(open(text, {.target = {"y"}, .numeric = {"y"}, .decimal = decimal}), "y");
  };
  EXPECT_EQ(y("a;y\n1;1.250\n2;0,5\n"), (Numbers{1250, 0.5}));
  EXPECT_EQ(y("a;y\n1,5;1.250\n"), Numbers{1250});
  EXPECT_EQ(y("a;y\n1.5;1.250\n"), Numbers{1.25});
  EXPECT_EQ(y("a,y\n1,1.250\n"), Numbers{1.25});
  EXPECT_EQ(y("a,y\n1.5,\"1,250\"\n"), Numbers{1250});
  EXPECT_EQ(y("a;y\n1;1,250\n", ","), Numbers{1.25});
  EXPECT_ERROR(DataError, y("a;y\n1;1,250\n"),
               "a.csv:2: \"1,250\" in column \"y\" may be 1250 or 1.25; set data.decimal");
  EXPECT_ERROR(DataError, y("a,y\n1,1.250\n2,\"1,5\"\n"), "may be 1.25 or 1250");
  EXPECT_ERROR(DataError, y("a;y\n1;1,5\n2;2.5\n3;3,5\n"),
               "a.csv:3: \"2.5\" in column \"y\" is not");
  EXPECT_ERROR(DataError, x("a;b\n1;2\n1;1,250\n", {.on_error = data::OnError::skip}), "may be");
}

TEST_F(Tables, TheOrderOfDayAndMonthIsFoundOutOrRefused) {
  EXPECT_EQ(x("d\n01/02/2024\n13/01/2024\n"), (Numbers{1, -1}));
  EXPECT_EQ(x("d\n01/02/2024\n01/13/2024\n"), (Numbers{-1, 1}));
  EXPECT_ERROR(DataError, x("d\n01/02/2024\n"), "may be 2024-02-01 or 2024-01-02");
  EXPECT_ERROR(DataError, x("d\n1/2/24\n"), "set data.date_format");
  EXPECT_EQ(x("d\n1/2/24\n2/1/24\n", {.date_format = "%d/%m/%y"}), (Numbers{1, -1}));
  EXPECT_EQ(x("d\n1/2/24\n1/13/24\n"), (Numbers{-1, 1}));
  EXPECT_ERROR(DataError, x("d\n19-01-30\n19-02-01\n"), "may have its year first or last");
  const std::string months = "d\n01/11/2015\n01/12/2015\n";
  EXPECT_ERROR(DataError, x(months), "may be");
  EXPECT_TRUE(contains(notes(open(months + "01/01/2016\n")), "mean 2015-12-01"));
}

TEST_F(Tables, ADateFormatIsForTheColumnsThatItFitsAndAModelKeepsIt) {
  const std::string text = "day,n\n19700101,7\n19700103,9\n";
  const data::Source training = open(text, {.date_format = "%Y%m%d"});
  EXPECT_EQ(field(coded_as(training, open("day,n\n19700201,8\n1970-01-04,8\n")), "x"),
            (Numbers{30, 0, 2, 0}));
  EXPECT_ERROR(ArgumentError, x(text, {.date_format = "%d %B"}), "fits no column");
  const std::map<std::string, std::string> by_column = {{"N", "%Y%m%d"}};
  EXPECT_ERROR(DataError, x(text, {.date_format = by_column}),
               "a.csv:2: \"7\" in column \"n\" is not a date in the format");
}

TEST_F(Tables, AFewOddCellsAmongManyNumbersAreTyposUnlessTheColumnIsCategorical) {
  const std::string text =
      lines("a", 50, [](int n) { return n == 2 ? "many" : std::to_string(n % 30); });
  EXPECT_ERROR(DataError, x(text), "a.csv:4: \"many\" in column \"a\" is not a number");
  EXPECT_EQ(open(text, {.categorical = {"a"}}).fields()[0].shape, Shape{32});
  EXPECT_ERROR(DataError, x("a\n1\n1e39\n"), "within the range of f32");
}

TEST_F(Tables, MixturesAreCategoriesWithAWarningIfMostAreManyNumbers) {
  const data::Source engines = open("a\n4\n6\nrotary\n4\n4\n6\nrotary\n8\n4\n");
  EXPECT_EQ(engines.fields()[0].shape, Shape{5});
  EXPECT_TRUE(contains(notes(engines), "it holds numbers and other cells, such as \"rotary\""));
  EXPECT_TRUE(engines.warnings().empty());
  const data::Source ranges =
      open(lines("a", 100, [](int n) { return n % 5 == 0 ? "10-12" : fmt::format("{}.5", n); }));
  EXPECT_EQ(ranges.fields()[0].shape, Shape{82});
  EXPECT_TRUE(contains(ranges.warnings().at(0), "so it is taken as categories"));
  EXPECT_EQ(open("a\n1Floor\n2Floor\n1.5Loft\nSplit\n").fields()[0].shape, Shape{5});
}

TEST_F(Tables, OneUnitThroughoutIsANumberAndSoIsAClock) {
  const data::Source weights = open("a\n1.5 kg\n2.5kg\n");
  EXPECT_EQ(field(weights, "x"), (Numbers{-1, 1}));
  EXPECT_EQ(field(coded_as(weights, open("a\n3\n4 kg\n")), "x"), (Numbers{2, 4}));
  EXPECT_ERROR(DataError, field(coded_as(weights, open("a\n4 lb\n")), "x"), "a number in \"kg\"");
  EXPECT_EQ(open("a\n1.5 kg\n300 g\n2 kg\n").fields()[0].shape, Shape{4});
  EXPECT_EQ(open("a\n4WD\n4WD\n4WD\n4WD\n4WD\nAWD\n").fields()[0].shape, Shape{3});
  EXPECT_EQ(open("a\n1.5k\n300\n2k\n").fields()[0].shape, Shape{4});
  EXPECT_EQ(x("a\n9:30\n1:30 PM\n"), (Numbers{-1, 1}));
  EXPECT_EQ(open("a\n59:30\n1:02:03\n").fields()[0].shape, Shape{3});
}

TEST_F(Tables, TheOrderOfRowsChangesNoKind) {
  const auto product = [](int number) { return fmt::format("1.5,p{}", number); };
  const data::Source by_day =
      open(lines("a,product", 36000, [&](int n) { return product(n % 12000); }));
  EXPECT_EQ(by_day.fields()[0].shape, Shape{258});
  EXPECT_EQ(data::in_edition(data::Edition::first, by_day).fields()[0].shape, Shape{1});
  EXPECT_EQ(open(lines("a,product", 36000, product)).fields()[0].shape, Shape{1});
}

TEST_F(Tables, ColumnsThatLookLikeIdsAreLeftOutUnlessForced) {
  const std::string text = lines(",storeId,n,name,paid", 12, [](int n) {
    return fmt::format("{0},{1},{2},person {0},{1}", n, n % 2, 100 + n * 5 % 12);
  });
  const data::Source source = open(text);
  EXPECT_EQ(source.fields()[0].shape, Shape{1});
  for (const char* reason : {"no name", "by its name", "a running number", "nearly all values"})
    EXPECT_TRUE(contains(notes(source), reason));
  EXPECT_EQ(open(text, {.categorical = {"storeid"}, .numeric = {"n"}}).fields()[0].shape, Shape{5});
  EXPECT_ERROR(DataError, x(text, {.ignore = {"paid"}}), "no column is left to be a feature");
}

TEST_F(Tables, RareCategoriesShareThePlaceForOthers) {
  const data::Source source =
      open(lines("c", 900, [](int n) { return n < 600 ? fmt::format("a{}", n % 300) : "z"; }));
  EXPECT_EQ(source.fields()[0].shape, Shape{257});
  EXPECT_EQ(data::preprocessing_of(source).find<data::TableCoding>()->features[0].categories.back(),
            "z");
  EXPECT_TRUE(contains(notes(source), "only the 256 commonest are kept, which leaves 90 cells"));
}

TEST_F(Tables, FewWholeTargetsAreClassesInNumericOrder) {
  const std::string text = "a,y,z\n1,10,1.5\n1,2,1.5\n2,10.0,3.5\n2,2,3.5\n";
  EXPECT_EQ(open(text, {.target = {"y"}}).classes(), (Texts{"2", "10"}));
  EXPECT_EQ(open(text, {.target = {"z"}, .categorical = {"z"}}).classes(), (Texts{"1.5", "3.5"}));
  EXPECT_EQ(field(open(text, {.target = {"y"}, .numeric = {"y"}}), "y"), (Numbers{10, 2, 10, 2}));
  const data::Source both = open(text, {.target = {"z", "y"}});
  EXPECT_EQ(field(both, "y"), (Numbers{1.5, 10, 1.5, 2, 3.5, 10, 3.5, 2}));
  EXPECT_TRUE(close(data::preprocessing_of(both).target_means, {2.5, 6}));
  EXPECT_TRUE(close(data::preprocessing_of(both).target_deviations, {1, 4}));
}

TEST_F(Tables, AnEmptyTargetIsAnErrorThatNamesItsLine) {
  EXPECT_ERROR(DataError, x("a,y\n1,u\n2,\n", {.target = {"y"}}),
               "a.csv:3: the target \"y\" is empty");
  const std::string regions = "a,y\n1,EU\n2,NA\n3,none\n";
  EXPECT_ERROR(DataError, x(regions, {.target = {"y"}}), "data.categorical if that is a class");
  const data::Source forced = open(regions, {.target = {"y"}, .categorical = {"y"}});
  EXPECT_EQ(field(coded_as(forced, open(regions)), "y"), (Numbers{0, 1, 2}));
}

TEST_F(Tables, FittingPassesOverWholeRowsThatAreToBeSkipped) {
  const data::Source source =
      open("a,b,y\n1,0,u\n50,oops,u\n60,1,\n70\n80,\"1,u\n3,2,v\n",
           {.target = {"y"}, .on_error = data::OnError::skip, .numeric = {"b"}});
  EXPECT_EQ(numbers(source.read(5, 1).at("x")), (Numbers{1, 1}));
  for (int row = 1; row < 5; ++row) EXPECT_THROW(source.read(row, 1), DataError) << row;
}

TEST_F(Tables, GroupsAndTimesGiveKeysForASplit) {
  const data::Source source =
      open("g,t\nu,1970-01-03\nv,1970-01-02\nu,1970-01-05\n", {.group = "G", .time = "t"});
  EXPECT_EQ(source.fields()[0].shape, Shape{1});
  EXPECT_EQ(data::split_keys(source, data::SplitMethod::group), (Numbers{0, 1, 0}));
  EXPECT_EQ(
      data::split_keys(source.reader().subset(data::IndexList({2, 1})), data::SplitMethod::time),
      (Numbers{4, 1}));
  EXPECT_TRUE(data::split_keys(pets(), data::SplitMethod::time).empty());
  EXPECT_ERROR(DataError,
               data::split_keys(open("a,t\n1,1\n2,\n", {.time = "t"}), data::SplitMethod::time),
               "a.csv:3: the time \"t\" is empty");
}

TEST_F(Tables, BadHeadersAndNamesAreExplained) {
  EXPECT_ERROR(ArgumentError, x("size,y\n1,2\n", {.ignore = {"szie"}}), "did you mean \"size\"?");
  EXPECT_ERROR(DataError, x("5.1,3,u\n4.9,3,v\n", {.target = {"y"}}), "header seems to be missing");
  EXPECT_ERROR(DataError, x("5.1,3,u\n4.9,3,v\n"), "header seems to be missing");
  EXPECT_EQ(x("2023,2024,y\n1,4,u\n3,2,v\n", {.target = {"y"}}), (Numbers{-1, 1, 1, -1}));
  EXPECT_ERROR(ArgumentError, x("a y\n1 2\n", {.target = {"y"}}), "set data.delimiter");
  EXPECT_ERROR(ArgumentError, x("a,y\n1,2\n", {.target = {"y"}, .ignore = {"y"}}),
               "target and ignore");
}

TEST_F(Tables, HeadersAreTakenAsTheyAreWritten) {
  const auto names = [&](const std::string& text, const data::OpenOptions& options = {}) {
    const data::Source source = open(text, options);
    Texts found;
    for (const auto& column : data::preprocessing_of(source).find<data::TableCoding>()->features)
      found.push_back(column.name);
    return join(found);
  };
  EXPECT_EQ(names("a,a_2,a ,a\n1,2,3,4\n"), "a, a_2, a_3, a_4");
  EXPECT_EQ(names("land,2019,2020\nChad,1.5,2\nPeru,3,4\n"), "land, 2019, 2020");
  EXPECT_EQ(names("n,1.5,7\n1,2,3\n"), "n, 1.5, 7");
  EXPECT_EQ(names("make,fuel\n\"1\",vw,gas\n\"2\",kia,oil\n"), "make, fuel");
  EXPECT_EQ(names("mpg,cyl\nMazda,21,6\nFiat,32,4\n"), "mpg, cyl");
  EXPECT_EQ(names("Sales\nmpg,cyl\n21,6\n32,4\n"), "mpg, cyl");
  EXPECT_EQ(names("5.1,3\n4.9,3\n", {.header = true}), "5.1, 3");
  EXPECT_EQ(x("5,\n3,4\n,2\n", {.header = false}), (Numbers{1, 0, -1, 1, 0, -1}));
  EXPECT_ERROR(DataError, x("u,p\nv,p\nu,q\n"), "data.header = false");
  EXPECT_ERROR(DataError, x("5.1,u\n4.9,v\n3,u\n", {.target = {"u"}}), "data.header = false");
}

TEST_F(Tables, ColumnsInATemporaryFileReadAsThoseInMemoryDo) {
  constexpr std::int64_t kRows = 100'003;
  for (const std::size_t columns : {3, 90}) {
    data::ColumnWriter writer(columns, kRows);
    data::ColumnWriter::Block block;
    for (std::int64_t index = writer.blocks().count() - 1; index >= 0; --index) {
      const std::int64_t first = writer.blocks().first(index);
      writer.clear(block);
      for (std::int64_t row = first % 2; row < writer.blocks().length(index); row += 2)
        block.set(2, row, static_cast<double>(first + row));
      writer.store(index, block);
    }
    const Numbers values = std::move(writer).finish()[2].values();
    for (std::int64_t row = 0; row < kRows; ++row)
      ASSERT_TRUE(row % 2 == 0 ? values[row] == row : std::isnan(values[row])) << row;
  }
}

TEST_F(Tables, ACodingSurvivesJsonExactlyAndDamageIsRefused) {
  const auto decode = [](const formats::Json& json) {
    return formats::read_json(formats::write_json(json), data::table_coding_from_json);
  };
  data::TableCoding coding = *data::preprocessing_of(pets()).find<data::TableCoding>();
  coding.features[0].mean = 0.1 + 0.2;
  coding.features[0].deviation = 1e-300 / 3;
  const formats::Json json = data::table_coding_to_json(coding);
  EXPECT_TRUE(decode(json) == coding);
  const std::vector<std::pair<std::string, formats::Json>> damages = {
      {"/features/0/deviation", -1},
      {"/features/0/mean", "x"},
      {"/features/0/kind", "colour"},
      {"/features/1/categories/0", "red"},
      {"/features/1/name", "Size"},
      {"/features", formats::Json::array()},
      {"/targets/0/categories", formats::Json::array()}};
  for (const auto& [path, value] : damages) {
    formats::Json damaged = json;
    damaged[formats::Json::json_pointer(path)] = value;
    EXPECT_ERROR(DataError, decode(damaged), "damaged") << path;
  }
}

TEST_F(Tables, ThePenguinsHaveThreeClassesAndFourNumbers) {
  const char* shared = std::getenv("COVEY_TEST_DATA");
  if (shared == nullptr) GTEST_SKIP() << "COVEY_TEST_DATA is not set";
  const data::Source source = data::open_csv(std::filesystem::path(shared) / "tables/penguins.csv",
                                             {.target = {"species"}});
  EXPECT_EQ(source.size(), 334);
  EXPECT_EQ(data::describe_fields(source.fields()), "x f32 [4], y i32 []");
  EXPECT_EQ(source.classes(), (Texts{"0", "1", "2"}));
}

}  // namespace
}  // namespace covey::test
