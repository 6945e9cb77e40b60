#pragma once

#include <exception>
#include <string>
#include <string_view>
#include <system_error>

#include "covey/export.h"

namespace covey {

/// The base of every error that Covey throws.
class COVEY_API Error : public std::exception {
 public:
  explicit Error(std::string message);

  const char* what() const noexcept override;

  /// For Covey's own use.
  /// Puts "`place`: " before the message, for a caller that knows more of where it happened.
  void add_context(std::string_view place);

  /// Puts " (`note`)" after the message.
  void add_note(std::string_view note);

 private:
  std::string message_;
};

/// An argument, a name or a config value is not allowed.
class COVEY_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// Shapes or element types do not fit together.
class COVEY_API ShapeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// A GPU cannot be used: it, its driver or its compiler is missing, or it has failed.
class COVEY_API DeviceError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// The contents of a file or a tensor are damaged or out of range.
class COVEY_API DataError : public Error {
 public:
  using Error::Error;
};

/// The system refused to open or read a file.
class COVEY_API FileError : public Error {
 public:
  FileError(std::string message, std::error_code code);

  std::error_code code() const noexcept { return code_; }

 private:
  std::error_code code_;
};

/// A file or a folder to be read does not exist.
class COVEY_API MissingFileError : public FileError {
 public:
  explicit MissingFileError(std::string message);
};

/// The system refused to write a file. Whatever was there before is unchanged.
class COVEY_API WriteError : public FileError {
 public:
  using FileError::FileError;
};

/// Something would need more memory than its limit. Thrown before that memory is allocated.
class COVEY_API MemoryLimitError : public Error {
 public:
  using Error::Error;
};

/// A loss, a weight or, under `check_numerics`, any op's result stopped being finite.
class COVEY_API DivergenceError : public Error {
 public:
  using Error::Error;
};

/// A call waited for longer than its timeout.
class COVEY_API TimeoutError : public Error {
 public:
  using Error::Error;
};

/// A call was ended by its stop token.
class COVEY_API StoppedError : public Error {
 public:
  using Error::Error;
};

/// A run needed a batch from an iterator that has no more, or one was pushed to a closed queue.
class COVEY_API EndOfDataError : public Error {
 public:
  using Error::Error;
};

}  // namespace covey
