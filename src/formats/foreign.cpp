#include "formats/foreign.h"

#include <fmt/core.h>

#include <array>
#include <span>

namespace covey::formats {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kAsTable =
    "read it with pandas and give that to data.from_columns, or save it as CSV";
constexpr std::string_view kAsArrays = "save its arrays with numpy.savez";
constexpr std::string_view kUnpack = "unpack it first";

struct Foreign {
  std::string_view what;
  std::string_view advice;
  std::string_view mark;
  std::size_t offset = 0;
  /// Something that comes later in the first bytes too.
  std::string_view also = {};
};

/// The first that fits counts.
constexpr auto kForeign = std::to_array<Foreign>({
    {"a Parquet file", kAsTable, "PAR1\x15"},
    {"an Arrow or Feather file", kAsTable, "ARROW1\0"sv},
    {"an Arrow stream", kAsTable, "\xFF\xFF\xFF\xFF"},
    {"a Feather file", kAsTable, "FEA1\0"sv},
    {"an Avro file", kAsTable, "Obj\x01"},
    {"an Excel workbook", kAsTable, "PK\x03\x04", 0, "xl/"},
    {"an Excel workbook or another Office document", kAsTable, "PK\x03\x04", 0, "[Content_Types]"},
    {"an Excel workbook or another Office document", kAsTable, "PK\x03\x04", 0, "docProps/"},
    {"an OpenDocument spreadsheet", kAsTable, "PK\x03\x04", 0, "opendocument.spreadsheet"},
    {"an old Excel workbook or another Office document", kAsTable, "\xD0\xCF\x11\xE0"},
    {"an SQLite database", kAsTable, "SQLite format 3\0"sv},
    {"a Stata file", kAsTable, "<stata_dta>"},
    {"an SPSS file", kAsTable, "$FL2@"},
    {"a SAS file", kAsTable, "\xC2\xEA\x81\x60\xB3\x14", 12},
    {"a SAS transport file", kAsTable, "HEADER RECORD*******"},
    {"a file of R's", "save it there with write.csv", "X\n\0\0\0"sv},
    {"a file of R's", "save it there with write.csv", "RDX", 0, "\nX\n\0\0\0"sv},
    {"a MATLAB file", kAsArrays, "MATLAB ", 0, "MAT-file"},
    {"an HDF5 file", kAsArrays, "\x89HDF"},
    {"a NetCDF file", kAsArrays, "CDF\x01"},
    {"a NetCDF file", kAsArrays, "CDF\x02"},
    {"a DICOM file", kAsArrays, "DICM", 128, "1.2.840.10008"},
    {"a WAV sound", kAsArrays, "WAVEfmt ", 8},
    {"a Python pickle", "load it in Python, and give Covey its arrays or columns", "\x80\x02"},
    {"a Python pickle", "load it in Python, and give Covey its arrays or columns", "\x80\x03"},
    {"a Python pickle", "load it in Python, and give Covey its arrays or columns", "\x80\x04"},
    {"a Python pickle", "load it in Python, and give Covey its arrays or columns", "\x80\x05"},
    {"a ZIP archive", kUnpack, "PK\x03\x04"},
    {"a tar archive", kUnpack, "ustar\0"sv, 257},
    {"a tar archive", kUnpack, "ustar  \0"sv, 257},
    {"a 7-Zip archive", kUnpack, "7z\xBC\xAF"},
    {"a RAR archive", kUnpack, "Rar!\x1A"},
    {"compressed with bzip2", kUnpack, "1AY&SY", 4},
    {"compressed with xz", kUnpack,
     "\xFD"
     "7zXZ"},
    {"compressed with Zstandard", kUnpack, "\x28\xB5\x2F\xFD"},
    {"a PDF document", "export its table as CSV", "%PDF-"},
    {"a pointer of Git LFS's", "get the file itself with git lfs pull", "version https://git-lfs"},
    {"an ARFF file", "save it as CSV", "", 0, "\n@attribute "},
    {"an ARFF file", "save it as CSV", "", 0, "\n@ATTRIBUTE "},
});

/// These are matched without white space and a byte order mark.
constexpr auto kMarkup = std::to_array<Foreign>({
    {"a web page", "download the file itself", "<!DOCTYPEhtml"},
    {"a web page", "download the file itself", "<!doctypehtml"},
    {"a web page", "download the file itself", "<html"},
    {"XML", kAsTable, "<?xml"},
    {"JSON", kAsTable, "{\"", 0, "\":"},
    {"JSON", kAsTable, "[{\"", 0, "\":"},
});

std::string explain_among(std::span<const Foreign> formats, std::string_view bytes) {
  for (const auto& [what, advice, mark, offset, also] : formats) {
    if (offset < bytes.size() && bytes.substr(offset).starts_with(mark) &&
        bytes.find(also) != std::string_view::npos)
      return fmt::format("this is {}, which Covey does not read; {}", what, advice);
  }
  return "";
}

}  // namespace

std::string explain_foreign_format(std::string_view first_bytes) {
  if (std::string known = explain_among(kForeign, first_bytes); !known.empty()) return known;
  std::string dense(first_bytes.substr(first_bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  std::erase_if(dense, [](char byte) { return " \t\r\n"sv.find(byte) != std::string_view::npos; });
  return explain_among(kMarkup, dense);
}

}  // namespace covey::formats
