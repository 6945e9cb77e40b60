#include "base/wording.h"
#include "formats/image.h"
#include "support/command.h"
#include "support/picture_files.h"

namespace covey::test {
namespace {

using formats::Json;
using Strings = std::vector<std::string>;

class DataCommand : public CommandTest {
 protected:
  void write_config(const std::string& data, const std::string& train = "") const {
    folder.write("a.toml", "[data]\n" + data + R"(
[model]
layers = [{ type = "flatten" }, { type = "dense", units = 16, activation = "relu" }, { type = "dense", units = "outputs" }]
[train]
learning_rate = 0.01
batch_size = 8
epochs = 10
)" + train);
  }

  /// The first two cells of each line that the command prints.
  Strings first_cells(const std::string& arguments) const {
    Strings cells;
    for (const std::string& line : split(covey(arguments), '\n')) {
      if (!line.empty()) cells.push_back(line.substr(0, line.find(',', line.find(',') + 1)));
    }
    return cells;
  }

  void write_table() const {
    std::string text = "customer,age,plan,joined,left,visits\n";
    for (int i = 0; i < 120; ++i) {
      text += fmt::format(
          "c{},{},{},2024-{:02}-01,{},{}\n", i, i % 7 == 0 ? "" : std::to_string(20 + i * 7 % 40),
          i % 3 == 0 ? "free" : "paid", 1 + i % 12, i % 3 == 0 ? "=yes" : "no", i % 3 == 0 ? 1 : 5);
    }
    folder.write("customers.csv", text);
  }
};

TEST_F(DataCommand, APhotoModelRemembersItsClassesSizeAndNormalisation) {
  write_picture_folder(folder, "photos", 20, true);
  write_config(R"(train = "photos"
validation = 0.2
image_size = [6, 6]
augment = [{ type = "random_resized_crop" }, { type = "random_flip" }, { type = "normalize", mean = 0.5, deviation = 0.25 }])");
  covey(
      "train a.toml --out run && covey train run/trials/0000/config.toml --out again --workers 1");
  EXPECT_EQ(text_of("again/trials/0000/weights.safetensors"),
            text_of("run/trials/0000/weights.safetensors"));
  EXPECT_EQ(Json::parse(covey("evaluate run photos --json"))["accuracy"], 1);

  std::filesystem::remove_all(folder / "photos");
  folder.write("new/=big.png", picture(230, 50, 40, 1));
  folder.write("new/small.png", picture(20, 3, 3));
  EXPECT_TRUE(
      covey("predict run new")
          .starts_with("file,class,probability_dark,probability_light,probability_medium\n"));
  EXPECT_EQ(first_cells("predict run new"),
            (Strings{"file,class", "'=big.png,light", "small.png,dark"}));
  EXPECT_EQ(first_cells("predict run new/small.png")[1], "new/small.png,dark");

  folder.write("new/cut.png", picture(9).substr(0, 60));
  EXPECT_EQ(shell("covey predict run new").status, 2);
  const Outcome skipping = shell("covey predict run new --set data.on_error=skip");
  EXPECT_EQ(split(skipping.out, '\n').size(), 4U);
  EXPECT_TRUE(contains(skipping.err, "skipped 1 of 3 samples"));
}

TEST_F(DataCommand, AModelOfArraysTakesAPhotoOfAnySize) {
  covey("train sweep.toml --out run --set train.epochs=1");
  folder.write("photo.png", picture(100, 30, 40));
  EXPECT_TRUE(first_cells("predict run photo.png").at(1).starts_with("photo.png,"));
}

TEST_F(DataCommand, ADamagedImageEndsTrainingWithTwoUnlessSkipped) {
  write_picture_folder(folder, "photos", 4);
  const std::string whole = picture(9);
  folder.write("photos/dark/cut.png", whole.substr(0, whole.size() - 40));
  write_config("train = \"photos\"");
  const Outcome failed = shell("covey train a.toml --out run");
  EXPECT_EQ(failed.status, 2);
  EXPECT_TRUE(contains(failed.err, "photos/dark/cut.png: "));
  const Outcome skipped = shell("covey train a.toml --out other --set data.on_error=skip");
  EXPECT_EQ(skipped.status, 0);
  EXPECT_TRUE(contains(skipped.err, "skipped 1 of 13 samples"));
}

TEST_F(DataCommand, ATableModelMatchesColumnsByNameAndCopiesIds) {
  write_table();
  write_config(
      "train = \"customers.csv\"\ntarget = \"left\"\nid = \"customer\"\nignore = "
      "\"visits\"\nvalidation = 0.25");
  const Outcome outcome = shell("covey train a.toml --out run");
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const char* column : {"  age ", "  plan ", "  joined ", "  customer "})
    EXPECT_TRUE(contains(outcome.err, column));
  folder.write("new.csv",
               "Plan;Joined;Customer;Age\r\nfree;2024-04-01;@a;30,5\r\npaid;2024-03-01;b;\r\n");
  EXPECT_EQ(first_cells("predict run new.csv"), (Strings{"Customer,class", "'@a,'=yes", "b,no"}));
  folder.write("lacking.csv", "plan,age\nfree,3\n");
  EXPECT_TRUE(contains(shell("covey predict run lacking.csv").err, "joined"));
}

TEST_F(DataCommand, SkippingJudgesValidationRowsAsTrainingReadsThem) {
  folder.write("a.csv", "zip,y\nA3,p\nA3,p\nB4,q\n10,q\n");
  folder.write("b.csv", "zip,y\nA3,p\n10,q\n10,q\n10,\n");
  write_config("train = \"a.csv\"\nvalidation = \"b.csv\"\ntarget = \"y\"\non_error = \"skip\"");
  EXPECT_TRUE(contains(shell("covey train a.toml --out run").err, "skipped 1 of 4 samples"));
  EXPECT_TRUE(
      contains(shell("covey predict run b.csv --set data.target=zip").err, "only data.on_error"));
}

TEST_F(DataCommand, TheLossDecidesWhetherWholeNumbersAreClasses) {
  write_table();
  write_config("train = \"customers.csv\"\ntarget = \"visits\"");
  covey(
      "train a.toml --out classes && covey train a.toml --out numbers --set "
      "train.loss=squared_error");
  EXPECT_TRUE(covey("predict classes customers.csv")
                  .starts_with("row,class,probability_1,probability_5\n0,1,"));
  const Strings lines = first_cells("predict numbers customers.csv");
  EXPECT_EQ(lines[0], "row,visits");
  EXPECT_NEAR(std::stod(lines[2].substr(2)), 5, 0.3);
}

TEST_F(DataCommand, InspectShowsTheCountShapesAndClassesAndAPreview) {
  write_picture_folder(folder, "photos", 3, true);
  const Json facts = Json::parse(covey("inspect photos --json"));
  EXPECT_EQ(facts["records"], 9);
  EXPECT_EQ(facts["fields"][0]["shape"], Json({-1, -1, 3}));
  EXPECT_EQ(facts["classes"][1], (Json{{"class", "light"}, {"records", 3}}));
  write_config("train = \"photos\"\nimage_size = 8\naugment = [{ type = \"random_rotation\" }]");
  covey("inspect a.toml --preview drawn.png && covey inspect photos --preview plain.png");
  EXPECT_GT(formats::decode_image(text_of("drawn.png"), 3).shape()[1], 2 * 8);
  EXPECT_NE(text_of("drawn.png"), text_of("plain.png"));
  EXPECT_EQ(shell("covey inspect photos --preview a.jpg").status, 2);
  EXPECT_TRUE(contains(shell("covey inspect photos --set data.imagesize=3").err,
                       "did you mean \"image_size\"?"));
}

TEST_F(DataCommand, FashionMnistPackedInEachFormatTrainsToTheWeightsOfIdx) {
  const std::string images = std::string(kFashionMnist) + "/t10k-images-idx3-ubyte.gz";
  write_config("train = \"" + images +
               "\"\nvalidation = 0.1\naugment = [{ type = \"random_flip\" }]");
  covey("train a.toml --out idx --set train.epochs=1");
  for (const std::string format : {"lmdb", "tfrecord", "npz"}) {
    covey(
        fmt::format("pack {0} all.{1} && covey train a.toml --out {1} --set train.epochs=1 --set "
                    "data.train=all.{1}",
                    images, format));
    EXPECT_EQ(Json::parse(covey("inspect --json all." + format))["format"], format);
    EXPECT_TRUE(text_of(format + "/trials/0000/weights.safetensors") ==
                text_of("idx/trials/0000/weights.safetensors"))
        << format;
  }
  EXPECT_EQ(shell("covey pack all.npz all.npz").status, 2);
  EXPECT_EQ(shell("covey pack all.npz all.txt").status, 2);
}

TEST_F(DataCommand, PackResizesPhotosAndKeepsTheirClassNames) {
  write_picture_folder(folder, "photos", 2, true);
  covey("pack photos small.npz --set 'data.image_size=[4,5]'");
  const data::Source packed = data::open(folder / "small.npz");
  EXPECT_EQ(packed.fields()[0].shape, (Shape{4, 5, 3}));
  EXPECT_EQ(packed.classes(), (Strings{"dark", "light", "medium"}));
}

}  // namespace
}  // namespace covey::test
