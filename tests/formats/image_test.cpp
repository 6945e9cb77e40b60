#include "formats/image.h"

#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>

#include "base/file.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace covey::test {
namespace {

using namespace std::string_literals;
using formats::decode_image;

std::string big_endian(std::uint32_t number) {
  return {static_cast<char>(number >> 24U), static_cast<char>(number >> 16U),
          static_cast<char>(number >> 8U), static_cast<char>(number)};
}

std::string chunk(const std::string& type, const std::string& contents) {
  const std::string body = type + contents;
  return big_endian(contents.size()) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()));
}

struct PngHeader {
  std::uint32_t height;
  std::uint32_t width;
  char depth = 8;
  char colour_type = 0;
  char interlace = 0;
};

/// Each of `rows` starts with its filter's byte.
std::string png_bytes(const PngHeader& header, const std::string& rows,
                      const std::string& other_chunks = "") {
  uLongf length = compressBound(rows.size());
  std::string deflated(length, '\0');
  compress(reinterpret_cast<Bytef*>(deflated.data()), &length,
           reinterpret_cast<const Bytef*>(rows.data()), rows.size());
  return "\x89PNG\r\n\x1A\n" +
         chunk("IHDR", big_endian(header.width) + big_endian(header.height) + header.depth +
                           header.colour_type + "\0\0"s + header.interlace) +
         other_chunks + chunk("IDAT", deflated.substr(0, length)) + chunk("IEND", "");
}

Numbers pixels_of(const std::string& bytes, std::int64_t channels) {
  return numbers(decode_image(bytes, channels));
}

TEST(ImageFormat, IsToldFromTheFirstBytes) {
  EXPECT_EQ(formats::image_format("\0\0\0\x18"s + "ftypheic"), "HEIC");
  EXPECT_EQ(formats::image_format("RIFF1234WEBPVP8 "), "WebP");
  EXPECT_EQ(formats::image_format("BM6\x10\0\0\0\0\0\0006\0\0\0(\0\0\0"s), "BMP");
  for (const std::string& other : {""s, "\xFF\xD8"s, "BMI,age,weight,height\n"s, "\0\0\0\1Bud1"s})
    EXPECT_EQ(formats::image_format(other), "");
  EXPECT_ERROR(DataError, decode_image("v/1\x01", 3), "its format is OpenEXR");
  EXPECT_ERROR(DataError, decode_image("", 3), "it is empty");
}

TEST(ImageFiles, RandomImagesSurviveARoundTrip) {
  std::mt19937 random(1);
  for (unsigned seed = 0; seed < 100; ++seed) {
    const auto side = [&] { return static_cast<std::int64_t>(1 + random() % 40); };
    const Tensor image = random_pixels({side(), side(), seed % 2 == 0 ? 1 : 3}, seed);
    const std::string png = formats::encode_png(image);
    const std::string jpeg = jpeg_bytes(image, {1, 1, seed % 3 == 0});
    EXPECT_EQ(formats::image_shape(png), image.shape());
    EXPECT_EQ(formats::image_shape(jpeg), image.shape());
    EXPECT_EQ(largest_difference(decode_image(png, image.shape()[2]), image), 0);
    // What the best quality loses in rounding, to and from YCbCr and cosines.
    EXPECT_LE(largest_difference(decode_image(jpeg, image.shape()[2]), image), 4);
  }
}

TEST(ImageFiles, EveryCutIsRefused) {
  const Tensor image = random_pixels({20, 9, 3}, 1);
  for (const std::string& bytes :
       {formats::encode_png(image), jpeg_bytes(image), jpeg_bytes(image, {.progressive = true})}) {
    for (std::size_t length = 8; length < bytes.size(); ++length) {
      const std::string cut = bytes.substr(0, length);
      EXPECT_ERROR(DataError, decode_image(cut, 3), "cut short") << length;
      EXPECT_ERROR(DataError, formats::decode_image_part(cut, 3, {0, 0, 1, 1}), "cut short");
    }
  }
}

TEST(ImageFiles, SizesAreCheckedBeforeAnythingIsAllocated) {
  EXPECT_ERROR(DataError, formats::image_shape(png_bytes({1 << 14, 1 << 15}, "")), "2^28 pixels");
  EXPECT_ERROR(DataError, decode_image(png_bytes({1 << 14, 1 << 14}, ""), 1), "cannot hold");
  std::string jpeg = jpeg_bytes(random_pixels({8, 8, 1}, 1));
  const std::size_t sizes = jpeg.find("\xFF\xC0") + 5;
  EXPECT_ERROR(DataError, formats::image_shape(jpeg.replace(sizes, 4, "\xEE\xEE\xEE\xEE")), "2^28");
  EXPECT_ERROR(DataError, decode_image(jpeg.replace(sizes, 4, "0000"), 1), "cannot hold");
}

TEST(Jpeg, EachOrientationComesUpright) {
  const Tensor stored({2, 3, 1}, std::vector<std::uint8_t>{0, 40, 80, 120, 160, 200});
  const std::vector<Numbers> upright = {{0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0},
                                        {3, 4, 5, 0, 1, 2}, {0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2},
                                        {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3}, {0, 1, 2, 3, 4, 5}};
  for (int tag = 1; tag <= 9; ++tag) {
    const std::string bytes = jpeg_bytes(stored, {.orientation = tag});
    EXPECT_EQ(formats::image_shape(bytes),
              tag >= 5 && tag <= 8 ? Shape({3, 2, 1}) : stored.shape());
    Numbers found = pixels_of(bytes, 1);
    for (double& value : found) value = std::round(value / 40);
    EXPECT_EQ(found, upright[tag - 1]) << tag;
  }
}

TEST(Jpeg, InksBecomeTheLightThatTheyLeave) {
  const Tensor inks({1, 1, 4}, std::vector<std::uint8_t>{255, 100, 0, 102});
  for (const bool ycck : {false, true}) {
    const Tensor found = decode_image(jpeg_bytes(inks, {.ycck = ycck}), 3);
    EXPECT_LE(largest_difference(found, floats({1, 1, 3}, {102, 40, 0})), 1);
  }
}

TEST(Jpeg, APartHasTheSamePixelsAsTheWhole) {
  std::mt19937 random(2);
  const auto below = [&](std::int64_t end) { return static_cast<std::int64_t>(random() % end); };
  for (unsigned seed = 0; seed < 600; ++seed) {
    const Shape shape{1 + below(70), 1 + below(70), std::array{1, 3, 3, 4}[below(4)]};
    const auto [across, down] =
        std::array<std::array<int, 2>, 5>{{{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}}}[below(5)];
    const std::string bytes = jpeg_bytes(random_pixels(shape, seed),
                                         {across, down, below(2) == 0, static_cast<int>(below(9))});
    const Tensor whole = decode_image(bytes, 3);
    const std::int64_t top = below(whole.shape()[0]);
    const std::int64_t left = below(whole.shape()[1]);
    const std::int64_t height = 1 + below(whole.shape()[0] - top);
    const std::int64_t width = 1 + below(whole.shape()[1] - left);
    const auto part = formats::decode_image_part(bytes, 3, {top, left, height, width});
    EXPECT_EQ(
        largest_difference(part_of(part.pixels, top - part.top, left - part.left, height, width),
                           part_of(whole, top, left, height, width)),
        0)
        << seed << " " << to_string(shape) << " " << across << "x" << down;
  }
}

TEST(Jpeg, MissingCodesAreRefusedEvenOutsideThePartThatIsWanted) {
  const std::string sound = jpeg_bytes(random_pixels({64, 64, 3}, 3));
  const std::size_t late = sound.size() * 3 / 4;
  for (const std::string& bytes : {sound.substr(0, late) + "\xFF\xD9",
                                   sound.substr(0, late) + sound.substr(sound.size() - 50)}) {
    EXPECT_ERROR(DataError, decode_image(bytes, 3), "the JPEG is damaged");
    EXPECT_ERROR(DataError, formats::decode_image_part(bytes, 3, {0, 0, 4, 4}), "is damaged");
  }
}

TEST(Jpeg, HarmlessOdditiesAreAccepted) {
  const std::string sound = jpeg_bytes(random_pixels({16, 16, 3}, 4));
  const auto changed = [&](std::size_t place, std::size_t count, const std::string& bytes) {
    return std::string(sound).replace(place, count, bytes);
  };
  for (const std::string& bytes :
       {sound + "a trailer", changed(sound.size() - 2, 0, std::string(40, '\0')),
        changed(sound.size() - 2, 0, "bytes that a camera left before the end"),
        changed(sound.find("\xFF\xDB"), 0, "stray"), changed(sound.find("JFIF") + 5, 1, "\x07"),
        changed(sound.find("\xFF\xDA") + 12, 1, "\0"s)}) {
    EXPECT_EQ(pixels_of(bytes, 3), pixels_of(sound, 3));
  }
}

TEST(Jpeg, EndlessScansAreRefused) {
  const std::string sound = jpeg_bytes(random_pixels({8, 8, 1}, 5));
  // As a progressive file, in which a scan of one zero for the mean can come again and again.
  std::string bytes = sound.substr(0, sound.find("\xFF\xDA"));
  bytes[bytes.find("\xFF\xC0") + 1] = '\xC2';
  for (int scan = 0; scan < 200; ++scan) bytes += "\xFF\xDA\0\x08\x01\x01\0\0\0\0\x3F"s;
  EXPECT_ERROR(DataError, decode_image(bytes + "\xFF\xD9", 1), "the limit of 100 scans");
}

TEST(Png, DepthsAreScaledToEightBitsAndAlphaIsLaidOverWhite) {
  EXPECT_EQ(pixels_of(png_bytes({1, 4, 2}, "\0\x1B"s), 1), Numbers({0, 85, 170, 255}));
  EXPECT_EQ(pixels_of(png_bytes({1, 2, 16}, "\0\x80\x80\xFF\xFF"s), 1), Numbers({128, 255}));
  EXPECT_EQ(pixels_of(png_bytes({1, 1, 8, 4}, "\0\x09\0"s), 3), Numbers({255, 255, 255}));
  const std::string faint = png_bytes({1, 1, 8, 6}, "\0\0\x64\xFF\x33"s);
  EXPECT_EQ(pixels_of(faint, 3), Numbers({204, 224, 255}));
  EXPECT_EQ(numbers(decode_image(faint, 3, {formats::Background::none})), Numbers({0, 100, 255}));
  EXPECT_EQ(pixels_of(png_bytes({1, 1}, "\0\7"s, chunk("tRNS", "\0\7"s)), 1), Numbers({255}));
  EXPECT_EQ(pixels_of(png_bytes({1, 1, 8, 2}, "\0\xFF\0\0"s), 1), Numbers({76}));
}

TEST(Png, InterlacedPassesFindTheirPlaces) {
  // Of a square of four, the first pass has one pixel, the sixth one, and the seventh two.
  EXPECT_EQ(pixels_of(png_bytes({2, 2, 8, 0, 1}, "\0\1\0\2\0\3\4"s), 1), Numbers({1, 2, 3, 4}));
}

TEST(Png, APixelBeyondThePaletteIsRefused) {
  const std::string palette = chunk("PLTE", "\1\2\3\4\5\6");
  EXPECT_EQ(pixels_of(png_bytes({1, 2, 4, 3}, "\0\x10"s, palette), 3), Numbers({4, 5, 6, 1, 2, 3}));
  EXPECT_ERROR(DataError, decode_image(png_bytes({1, 2, 4, 3}, "\0\x12"s, palette), 3),
               "colour 2 of a palette of 2");
}

TEST(Png, DamageMattersOnlyWhereItTouchesPixels) {
  std::string text = chunk("tEXt", "Title\0Covey"s);
  text.back() ^= 1;
  std::string bytes = png_bytes({1, 1}, "\0\7"s, text + chunk("iCCP", "nonsense"));
  EXPECT_EQ(pixels_of(bytes, 1), Numbers({7}));
  bytes[bytes.find("IDAT") + 7] ^= 1;
  EXPECT_ERROR(DataError, decode_image(bytes, 1), "the PNG is damaged");
  EXPECT_ERROR(DataError, decode_image(png_bytes({2, 1}, "\0\7"s), 1), "the PNG is damaged");
}

TEST(Png, EveryFileOfPngSuiteIsRead) {
  const char* folder = std::getenv("COVEY_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "COVEY_TEST_DATA is unset";
  // Of all RGB values without alpha, by Pillow.
  std::map<std::string, double> sums = {
      {"basn0g01", 382500}, {"basn0g02", 391680}, {"basn0g04", 365568}, {"basn0g08", 390168},
      {"basn2c08", 587520}, {"basn3p01", 470016}, {"basn3p02", 326400}, {"basn3p04", 394944},
      {"basn3p08", 391232}, {"basn4a08", 390240}, {"basn6a08", 395904}};
  for (const auto& file : std::filesystem::directory_iterator(folder + "/pngsuite"s)) {
    const std::string bytes = read_file(file.path());
    // Names such as basn0g01 give the colour type.
    const std::string name = file.path().stem();
    const char type = name[name.size() - 3];
    EXPECT_EQ(formats::image_shape(bytes), Shape({32, 32, type == 'g' || name[4] == '4' ? 1 : 3}));
    const Numbers pixels = numbers(decode_image(bytes, 3, {formats::Background::none}));
    if (sums.contains(name)) sums[name] -= std::accumulate(pixels.begin(), pixels.end(), 0.0);
  }
  for (const auto& [name, remainder] : sums) EXPECT_EQ(remainder, 0) << name;
}

}  // namespace
}  // namespace covey::test
