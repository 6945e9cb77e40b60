#include "covey/pictures.h"
#include "data/sample_reader.h"
#include "support/picture_files.h"

namespace covey::test {
namespace {

using Strings = std::vector<std::string>;

Numbers labels_of(const data::Source& source) {
  return numbers(data::read_field(source, data::require_field(source, "y"), 0, source.size()));
}

std::string heic() {
  return std::string(
             "\0\0\0\x18"
             "ftypheic\0\0\0\0mif1heic",
             24) +
         std::string(40, '\0');
}

TEST(ImageFolder, HasAClassForEachSubfolderAndPassesOverWhatIsNoPicture) {
  const Folder folder;
  folder.write("10/a.png", picture(10));
  folder.write("9/deeper/no extension", picture(90));
  folder.write("9/really a png.JPG", picture(90, 8, 8, 1));
  for (const char* other :
       {".DS_Store", "9/Thumbs.db", "9/._a.png", "__MACOSX/9/a.png", "README.txt", "notes/a.txt"})
    folder.write(other, "not a picture");
  folder.write(".thumbnails/a.png", picture(50));
  std::filesystem::create_directory_symlink(folder.path(), folder / "9/loop");

  const data::Source source = data::open(folder.path());
  EXPECT_EQ(source.format(), "images");
  EXPECT_EQ(source.classes(), (Strings{"9", "10"}));
  EXPECT_EQ(data::describe_fields(source.fields()), "x u8 [8, 8, 3], y i32 []");
  EXPECT_EQ(labels_of(source), (Numbers{1, 0, 0}));
  EXPECT_TRUE(close(numbers(source.read(2, 1).at("x")), Numbers(192, 90), 0.05));
  EXPECT_TRUE(contains(source.notes().at(0), "passed over 3 files"));
  EXPECT_EQ(data::open(folder.path(), {.channels = 1}).fields()[0].shape, (Shape{8, 8, 1}));
  EXPECT_EQ(data::open(folder / "9/really a png.JPG").fields()[0].shape, (Shape{8, 8, 1}));
  EXPECT_EQ(data::open(folder / "*/*.png").size(), 1);
}

TEST(FromPictures, KeepsTheOrderAndTheLabelsThatAreGiven) {
  const Folder folder;
  folder.write("a.png", picture(10));
  folder.write("b.png", picture(90));
  folder.write("c.txt", "not a picture");
  const std::vector files = {folder / "b.png", folder / "a.png", folder / "b.png"};

  const data::Source source = data::from_pictures(files, {"light", "dark", "light"});
  EXPECT_EQ(source.classes(), (Strings{"dark", "light"}));
  EXPECT_EQ(labels_of(source), (Numbers{1, 0, 1}));
  EXPECT_EQ(numbers(source.read(1, 1).at("x")), numbers(data::open(files[1]).read(0, 1).at("x")));
  EXPECT_EQ(data::describe_fields(data::from_pictures(files, {}, {.channels = 1}).fields()),
            "x u8 [8, 8, 1]");

  EXPECT_ERROR(DataError, data::from_pictures({}), "there are no pictures");
  EXPECT_ERROR(ShapeError, data::from_pictures(files, {"dark"}), "3 pictures, but 1 label");
  EXPECT_ERROR(DataError, data::from_pictures(files, {"a", "", "b"}), "a.png is empty");
  EXPECT_ERROR(DataError, data::from_pictures({files[0], folder / "c.txt"}), "c.txt");
}

TEST(ImageFolder, CountsPicturesInOtherFormatsAndNamesDamagedOnesUnlessToldToSkip) {
  const Folder folder;
  const std::filesystem::path photos = write_picture_folder(folder, "photos", 2);
  folder.write("photos/dark/a.heic", heic());
  folder.write("photos/light/b.jpg", heic());
  EXPECT_ERROR(DataError, data::open(photos), "holds 2 HEIC pictures, such as dark/a.heic");
  folder.write("photos/dark/empty.jpg", "");
  EXPECT_ERROR(DataError, data::open(photos),
               "dark/empty.jpg: the file is empty; set data.on_error");
  const std::string whole = picture(9);
  folder.write("photos/medium/cut.png", whole.substr(0, whole.size() - 40));

  const data::Source source = data::open(photos, {.on_error = data::OnError::skip});
  EXPECT_EQ(labels_of(source), (Numbers{0, 0, 1, 1, 2, 2}));
  EXPECT_TRUE(contains(source.notes().at(0),
                       "skipped 4 of 10 samples; the first: " + photos.string() + "/dark/a.heic"));
}

TEST(ImageFolder, DamageThatShowsOnlyInDecodingReachesEveryTrialAndTaker) {
  const Folder folder;
  const std::filesystem::path photos = write_picture_folder(folder, "photos", 30);
  const std::string whole = picture(9);
  folder.write("photos/light/7.png", whole.substr(0, whole.size() - 40));
  const data::Source source = data::open(photos);
  for (const TrialResult& result :
       fit({{.model = small_model, .batch_size = 1}, {.model = small_model}}, source,
           {.workers = 3}))
    EXPECT_TRUE(contains(result.error, "photos/light/7.png: "));
  const data::Iterator batches = source.batch(90, {.threads = 3}).prefetch(1);
  for (int taker = 0; taker < 2; ++taker)
    EXPECT_ERROR(DataError, batches.next(), "photos/light/7.png: ");
}

TEST(ImageFolder, ExplainsWhatCannotBeTrainedOn) {
  const Folder folder;
  const auto train = [&](const std::string& name, const FitOptions& options = {}) {
    fit({{.model = small_model}}, data::open(folder / name), options);
  };
  std::filesystem::create_directory(folder / "empty");
  EXPECT_ERROR(DataError, train("empty"), "empty: holds no pictures");
  write_picture_folder(folder, "mixed", 2, true);
  EXPECT_ERROR(DataError, train("mixed"),
               "mixed: its samples differ in size (\"x\" has shape [?, ?, 3]); set image_size");
  write_picture_folder(folder, "all/train", 1);
  write_picture_folder(folder, "all/val", 1);
  EXPECT_ERROR(DataError, train("all"), "named like splits, not classes");
  EXPECT_ERROR(DataError, train("all/train/dark"), "its pictures have no classes");
  folder.write("all/val/ligth/a.png", picture(200));
  EXPECT_ERROR(DataError, train("all/train", {.validation = data::open(folder / "all/val")}),
               "ligth/a.png: its class \"ligth\" does not occur in the training data; did you mean "
               "\"light\"?");
  folder.write("all/train/cover.png", picture(200));
  EXPECT_ERROR(DataError, train("all/train"), "cover.png lies beside the subfolders");
  EXPECT_ERROR(ArgumentError, data::open(folder / "mixed", {.target = {"y"}}),
               "target does not apply to its format, images");
}

TEST(ImageFolder, ValidationClassesAreMatchedByName) {
  const Folder folder;
  folder.write("some/medium/a.png", picture(128));
  const data::Source train = data::open(write_picture_folder(folder, "all", 1));
  EXPECT_EQ(labels_of(data::prepared(data::open(folder / "some"), data::preprocessing_of(train))),
            Numbers{2});
}

TEST(ImageList, TakesPathsWithSpacesAndLabelsThatAreNumbersOrNames) {
  const Folder folder;
  folder.write("my photos/a b.png", picture(10));
  folder.write("bare", picture(20));
  const auto open = [&](const std::string& text) { return data::open(folder.write("list", text)); };
  const data::Source numbered = open("my photos/a b.png 7\n\n# a comment\nbare 2\n");
  EXPECT_EQ(numbered.format(), "list");
  EXPECT_EQ(labels_of(numbered), (Numbers{7, 2}));
  EXPECT_TRUE(numbered.classes().empty());
  const data::Source named =
      open("\xEF\xBB\xBFpath,label\r\n\"my photos\\a b.png\",sea lion\r\nbare,cat\r\n");
  EXPECT_EQ(named.classes(), (Strings{"cat", "sea lion"}));
  EXPECT_EQ(labels_of(named), (Numbers{1, 0}));
  EXPECT_EQ(open((folder / "bare").string()).fields().size(), 1U);

  EXPECT_ERROR(DataError, open("bare 1\nbare\n"), "list:2: this line has no label");
  EXPECT_ERROR(DataError, open("bare 1\nbear 1\n"), "list:2: expected the path of a picture");
  EXPECT_ERROR(MissingFileError, open("bare 1\ngone.png 1\n"), "gone.png: there is no such file");
  EXPECT_ERROR(DataError, open("bare 0.75\n"), "list:1: \"0.75\" is not one class");
  EXPECT_EQ(open("bare tench, Tinca tinca\n").classes(), Strings{"tench, Tinca tinca"});
  EXPECT_EQ(open("file,width,label\nbare,3,a\n").format(), "csv");
}

TEST(ImageList, RoundTripsSeededNamesAndLabels) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const Folder folder;
    const Numbers draws = numbers(random_floats({12}, seed, 0, 1000));
    Numbers labels;
    std::string text;
    for (const double draw : draws) {
      const auto number = static_cast<int>(draw);
      const std::string name = std::to_string(number) + std::string(number % 3, ' ') + "x" +
                               (number % 2 == 0 ? ".png" : ".JPEG");
      folder.write(name, picture(9, 1, 1));
      labels.push_back(number);
      text += name + " \t,"[seed % 3] + std::to_string(number) + (seed % 2 == 0 ? "\n" : " \r\n");
    }
    EXPECT_EQ(labels_of(data::open(folder.write("list.txt", text))), labels);
  }
}

}  // namespace
}  // namespace covey::test
