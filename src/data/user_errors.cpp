#include "data/user_errors.h"

#include <stdexcept>
#include <typeinfo>

#include "base/fail.h"

namespace covey::data {
namespace {

template <class... Types>
void replace_if_among(const std::exception& error, std::string_view place) {
  if (std::string_view(error.what()).starts_with(place)) return;
  ((typeid(error) == typeid(Types) ? fail<Types>("{}: {}", place, error.what()) : void()), ...);
}

}  // namespace

void rethrow_at(std::string_view place) {
  try {
    throw;
  } catch (Error& error) {
    error.add_context(place);
    throw;
  } catch (ForeignError& error) {
    error.add_place(place);
    throw;
  } catch (const std::exception& error) {
    replace_if_among<std::runtime_error, std::range_error, std::overflow_error, std::logic_error,
                     std::invalid_argument, std::domain_error, std::length_error,
                     std::out_of_range>(error, place);
    throw;
  }
}

}  // namespace covey::data
