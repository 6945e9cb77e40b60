#pragma once

// How Python gives, and shows, each type that an option may have.

#include "compiler/precision.h"
#include "conversions.h"
#include "data/images/options.h"
#include "sweep/options.h"

namespace covey::python {

/// Python passes a `Given`, which `take` converts, and reads an attribute as `show` has it. `usual`
/// is the default in a signature.
template <class Type, class As = Type>
struct PlainSpelling {
  using Given = As;
  static Type take(const Given& given) { return given; }
  static Type show(const Type& value) { return value; }
  static nb::object usual(const Type& value) { return nb::cast(value, nb::rv_policy::copy); }
};

template <class Type>
struct Spelling : PlainSpelling<Type> {};

/// None, which is the default, leaves an option as it is.
template <class Inner>
struct OrNone : Inner {
  using Given = std::optional<typename Inner::Given>;
  static nb::object usual(const auto&) { return nb::none(); }
};

template <class Type>
struct Spelling<std::optional<Type>> : OrNone<Spelling<Type>> {};

template <>
struct Spelling<std::optional<nn::Lora>>
    : OrNone<PlainSpelling<std::optional<nn::Lora>, nn::Lora>> {};

template <OneOf<Value, nn::Optimizer, Settings, std::map<std::string, nn::MetricFunction>,
                std::map<std::string, double>, text::VocabularyOptions,
                decltype(data::OpenOptions::date_format)>
              Type>
struct Spelling<Type> : OrNone<PlainSpelling<Type>> {};

/// For a type that one function converts.
template <class Type, class As, auto Convert>
struct SpellingBy : PlainSpelling<Type, As> {
  static auto take(const As& given) { return std::invoke(Convert, given); }
};

using ScheduleLike = std::variant<nn::Schedule, decltype(nn::FunctionSchedule::function)>;

inline nn::Schedule to_schedule(const ScheduleLike& given) {
  return given.index() == 0 ? std::get<0>(given) : nn::FunctionSchedule{std::get<1>(given)};
}

template <>
struct Spelling<nn::Schedule> : OrNone<SpellingBy<nn::Schedule, ScheduleLike, to_schedule>> {};

/// A trial's metrics, each of which is a name or a function.
struct MetricsSpelling {
  using One = std::variant<std::string, Function>;
  using Given = std::variant<std::string, Function, std::vector<One>>;
  static void put(Trial& trial, const Given& given);
  static std::vector<std::string> show(const std::vector<std::string>& names) { return names; }
  static nb::object usual(const auto&) { return nb::tuple(); }
};

template <>
struct Spelling<Device> : SpellingBy<Device, DeviceLike, to_device> {};

template <>
struct Spelling<ProcessGroup> : SpellingBy<ProcessGroup, nb::object, to_process_group> {};

template <>
struct Spelling<SessionCreator> : SpellingBy<SessionCreator, CreatorLike, to_creator> {};

template <>
struct Spelling<Weights> : OrNone<SpellingBy<Weights, WeightsLike, to_weights>> {};

template <>
struct Spelling<TrialCallback> : OrNone<SpellingBy<TrialCallback, CallbackLike, to_callback>> {};

template <>
struct Spelling<std::stop_token>
    : OrNone<SpellingBy<std::stop_token, std::stop_source, &std::stop_source::get_token>> {};

template <>
struct Spelling<std::vector<std::string>>
    : SpellingBy<std::vector<std::string>, Patterns, to_patterns> {
  static nb::object usual(const std::vector<std::string>& names) {
    return nb::tuple(nb::cast(names));
  }
};

template <>
struct Spelling<data::TimeColumns<data::OpenOptions>> : OrNone<Spelling<std::vector<std::string>>> {
};

template <>
struct Spelling<Size2d> : SpellingBy<Size2d, Numbers, to_size> {
  static auto show(const Size2d& size) { return std::pair(size.height, size.width); }
  static nb::object usual(const Size2d& size) { return nb::int_(size.height); }
};

template <>
struct Spelling<Padding> : SpellingBy<Padding, PaddingLike, to_padding> {
  static auto show(const Padding& padding) {
    return std::vector(padding.cells().begin(), padding.cells().end());
  }
  static nb::object usual(const Padding& padding) { return nb::int_(padding.cells()[0]); }
};

template <>
struct Spelling<data::Range> {
  using Given = std::variant<double, std::pair<double, double>>;
  static data::Range take(const Given& given) {
    if (const auto* most = std::get_if<double>(&given)) return *most;
    return std::make_from_tuple<data::Range>(std::get<1>(given));
  }
  static auto show(const data::Range& range) { return std::pair(range.low, range.high); }
  static nb::object usual(const data::Range& range) { return nb::cast(show(range)); }
};

template <>
struct Spelling<std::vector<double>>
    : PlainSpelling<std::vector<double>, std::variant<std::vector<double>, double>> {
  static std::vector<double> take(const Given& given) {
    if (const auto* lone = std::get_if<double>(&given)) return {*lone};
    return std::get<0>(given);
  }
};

template <>
struct Spelling<std::vector<data::NumberCoding>> {
  using One = std::variant<std::string, data::BinnedNumbers>;
  using Given = std::variant<std::string, data::BinnedNumbers, std::vector<One>>;
  static data::NumberCoding take_one(const std::string& name) {
    return choose(choices_of(Of<data::NumberCoding>()), "coding of numbers", name);
  }
  static data::NumberCoding take_one(const data::BinnedNumbers& bins) { return bins; }
  static std::vector<data::NumberCoding> take(const Given& given) {
    if (const auto* name = std::get_if<std::string>(&given)) return {take_one(*name)};
    if (const auto* bins = std::get_if<data::BinnedNumbers>(&given)) return {*bins};
    std::vector<data::NumberCoding> all;
    for (const One& one : std::get<2>(given))
      all.push_back(std::visit([](const auto& kind) { return take_one(kind); }, one));
    return all;
  }
  static nb::object usual(const auto&) { return nb::tuple(); }
};

template <class Enum>
  requires std::is_enum_v<Enum>
struct Spelling<Enum> {
  using Given = Named<Enum>;
  static Enum take(const Given& given) { return to_enum(given); }
  static std::string show(Enum choice) { return name_of_choice(choice); }
  static nb::object usual(Enum choice) { return nb::cast(show(choice)); }
};

/// None is no activation, whatever the default.
template <>
struct Spelling<Activation> {
  using Given = std::variant<Activation, std::string, std::monostate>;
  static Activation take(const Given& given) {
    if (const auto* name = std::get_if<std::string>(&given))
      return to_enum<Activation>(Named<Activation>(*name));
    return given.index() == 0 ? std::get<Activation>(given) : Activation::none;
  }
  static nb::object usual(Activation choice) {
    return choice == Activation::none ? nb::none() : nb::cast(name_of_choice(choice));
  }
};

template <>
struct Spelling<Halving> {
  using Given = std::variant<bool, Halving>;
  static std::optional<Halving> take(const Given& given) {
    if (const auto* halving = std::get_if<Halving>(&given)) return *halving;
    return std::get<bool>(given) ? std::optional(Halving()) : std::nullopt;
  }
};

/// That of the option in a `Row`. A name, a path or a time that is not set is None.
template <class Row, class Type>
using SpellingOf = std::conditional_t<
    Row::has(kOptional) && (OneOf<Type, std::string, std::filesystem::path> || Row::has(kSeconds)),
    OrNone<Spelling<Type>>,
    std::conditional_t<Row::has(kTakesFunctions), MetricsSpelling, Spelling<Type>>>;

}  // namespace covey::python
