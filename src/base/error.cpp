#include "covey/error.h"

#include <new>

#include "base/fail.h"
#include "base/wording.h"

namespace covey {

Error::Error(std::string message) : message_(printable(message)) {}

const char* Error::what() const noexcept { return message_.c_str(); }

void Error::add_context(std::string_view place) {
  const bool named_already = message_.starts_with(fmt::format("{}/", place)) ||
                             message_.starts_with(fmt::format("{}:", place));
  if (!place.empty() && !named_already)
    message_ = fmt::format("{}: {}", printable(place), message_);
}

void Error::add_note(std::string_view note) { message_ += fmt::format(" ({})", printable(note)); }

FileError::FileError(std::string message, std::error_code code)
    : Error(std::move(message)), code_(code) {}

MissingFileError::MissingFileError(std::string message)
    : FileError(std::move(message), std::make_error_code(std::errc::no_such_file_or_directory)) {}

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& caught) {
    return printable(caught.what());
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace covey
