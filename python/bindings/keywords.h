#pragma once

// Python's keywords and attributes, made from the table of a struct of options.

#include <limits>

#include "spellings.h"

namespace covey::python {

/// How a function takes its options.
struct Keywords {
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  /// How many of the table's first rows may be given by position, and how many must be given.
  std::size_t positional = 0;
  std::size_t required = 0;
  /// Rows with any of these traits are left out.
  unsigned without = 0;
};

/// One row of the table of `Options`, as Python has it.
template <class Options, unsigned Without, std::size_t Index>
struct Keyword {
  static constexpr auto kRow = std::get<Index>(rows_of<Options, Without>());
  using Type = std::remove_cvref_t<decltype(kRow.in(std::declval<Options&>()))>;
  using Spelt = SpellingOf<std::remove_const_t<decltype(kRow)>, Type>;
  using Given = typename Spelt::Given;

  static constexpr bool kIsOptional = requires(Given given) { given.has_value(); };
  static constexpr bool kIsFunction = requires(Given given) { given.target_type(); };
  static constexpr bool kTakesNone =
      kIsOptional || kIsFunction || OneOf<Type, Activation, nn::Loss>;

  /// `options` must have the default, which None leaves as it is.
  static void set(Options& options, const Given& given) {
    const auto assign = [&](const auto& value) {
      if constexpr (std::same_as<Type, data::TimeColumns<Options>>) {
        kRow.in(options).set(value);
      } else if constexpr (std::same_as<Type, std::map<std::string, nn::MetricFunction>>) {
        kRow.in(options).insert(value.begin(), value.end());
      } else {
        kRow.in(options) = value;
      }
    };
    if constexpr (std::same_as<Spelt, MetricsSpelling>) {
      Spelt::put(options, given);
    } else if constexpr (kIsOptional) {
      if (given) assign(Spelt::take(*given));
    } else if constexpr (kIsFunction) {
      if (given) assign(given);
    } else {
      assign(Spelt::take(given));
    }
  }

  static auto with_default(Options& defaults) {
    if constexpr (kIsFunction) {
      return nb::arg(kRow.name) = nb::none();
    } else if constexpr (kTakesNone) {
      return nb::arg(kRow.name).none() = Spelt::usual(kRow.in(defaults));
    } else if constexpr (*kRow.default_name != 0 && std::same_as<Type, Padding>) {
      return nb::arg(kRow.name) = kRow.default_name;
    } else {
      return nb::arg(kRow.name) = Spelt::usual(kRow.in(defaults));
    }
  }

  /// What nanobind is told of it.
  template <Keywords Style>
  static auto annotations(Options& defaults) {
    if constexpr (Index < Style.required) {
      return std::tuple(nb::arg(kRow.name));
    } else if constexpr (Index == Style.positional) {
      return std::tuple(nb::kw_only(), with_default(defaults));
    } else {
      return std::tuple(with_default(defaults));
    }
  }

  static void bind_attribute(nb::class_<Options>& type) {
    const auto get = [](const Options& self) { return Spelt::show(kRow.in(self)); };
    const auto put = [](Options& self, const Given& given) {
      Options fresh{};
      set(fresh, given);
      if constexpr (std::same_as<Spelt, MetricsSpelling>) set(self, given);
      kRow.in(self) = kRow.in(fresh);
    };
    if constexpr (kTakesNone) {
      type.def_prop_rw(kRow.name, get, put, "value"_a.none());
    } else {
      type.def_prop_rw(kRow.name, get, put);
    }
  }
};

/// Raises a `TypeError` with the first of the `unknown` keywords, and the nearest `known` one.
[[noreturn]] void refuse_keywords(const nb::kwargs& unknown, const std::vector<std::string>& known);

template <class Options, unsigned Without = 0>
constexpr auto row_indices() {
  return std::make_index_sequence<std::tuple_size_v<decltype(rows_of<Options, Without>())>>();
}

template <Keywords Style, class Options, class... Leading, std::size_t... Rows>
void define_with(auto& scope, const char* name, auto function, const char* doc,
                 std::type_identity<std::tuple<Leading...>>, std::index_sequence<Rows...>,
                 const auto&... names) {
  const auto call = [function](
                        Leading... leading,
                        const typename Keyword<Options, Style.without, Rows>::Given&... given,
                        const nb::kwargs& unknown) {
    if (unknown.size() > 0)
      refuse_keywords(unknown, {Keyword<Options, Style.without, Rows>::kRow.name...});
    Options options{};
    (Keyword<Options, Style.without, Rows>::set(options, given), ...);
    return function(leading..., options);
  };
  [[maybe_unused]] Options defaults{};
  std::apply(
      [&](const auto&... keywords) {
        scope.def(name, call, names..., keywords..., "unknown"_a, doc);
      },
      std::tuple_cat(
          Keyword<Options, Style.without, Rows>::template annotations<Style>(defaults)...));
}

/// The parameters of a function whose last one is a struct of options.
template <class Function>
struct Parameters;

template <class Result, class... All>
struct Parameters<std::function<Result(All...)>> {
  template <std::size_t Index>
  using At = std::tuple_element_t<Index, std::tuple<All...>>;

  template <std::size_t... Indices>
  static std::tuple<At<Indices>...> first(std::index_sequence<Indices...>);

  using Leading = decltype(first(std::make_index_sequence<sizeof...(All) - 1>()));
  using Options = std::remove_cvref_t<At<sizeof...(All) - 1>>;
};

/// Defines `function` in a module or a class, with a keyword for each option in its last parameter.
/// `names` are those of the others.
template <Keywords Style = Keywords{}>
void define(auto& scope, const char* name, auto function, const char* doc, const auto&... names) {
  using Own = Parameters<decltype(std::function(function))>;
  define_with<Style, typename Own::Options>(
      scope, name, function, doc, std::type_identity<typename Own::Leading>(),
      row_indices<typename Own::Options, Style.without>(), names...);
}

/// Binds a struct of options as a class, with a constructor and attributes.
template <class Options, Keywords Style>
nb::class_<Options> bind_options(nb::module_& module, const char* name, const char* doc) {
  nb::class_<Options> type(module, name, doc);
  const auto construct = [](Options* self, const Options& options) {
    if constexpr (data::TransformKind<Options>) data::check_options(options);
    new (self) Options(options);
  };
  define<Style>(type, "__init__", construct, "");
  [&]<std::size_t... Rows>(std::index_sequence<Rows...>) {
    (Keyword<Options, 0, Rows>::bind_attribute(type), ...);
  }(row_indices<Options>());
  return type;
}

/// Adds a repr and pickling, by the attributes of these `names`.
void bind_repr_and_pickling(nb::handle type, const std::vector<const char*>& names);

/// `bind_options` for a small struct, whose options all go by position, print and pickle.
template <class Options>
void bind_record(nb::module_& module, const char* name, const char* doc) {
  bind_repr_and_pickling(
      bind_options<Options, Keywords{.positional = Keywords::kAll}>(module, name, doc),
      std::apply([](auto... rows) { return std::vector<const char*>{rows.name...}; },
                 rows_of<Options>()));
}

template <class Enum>
void bind_enum(nb::module_& module, const char* name, const char* doc) {
  nb::enum_<Enum> type(module, name, doc);
  for (const auto& [word, choice] : choices_of(Of<Enum>()))
    type.value(std::string(word).c_str(), choice);
}

}  // namespace covey::python
