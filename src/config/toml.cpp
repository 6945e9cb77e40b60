#include "config/toml.h"

#include <toml++/toml.h>

#include <algorithm>
#include <functional>
#include <sstream>

#include "base/fail.h"
#include "base/file.h"
#include "base/wording.h"

namespace covey::config {
namespace {

constexpr std::int64_t kLargestFile = 1'000'000;
constexpr int kDeepest = 64;

using Locate = std::function<std::string(std::size_t line)>;

[[noreturn]] void refuse_depth(const std::string& origin) {
  fail<ArgumentError>("{}: a config is limited to {} levels of keys and lists", origin, kDeepest);
}

/// The position of the last character of the string or comment that starts at `start`.
std::size_t end_of_text(std::string_view text, std::size_t start) {
  const char opener = text[start];
  if (opener == '#') return std::min(text.find('\n', start), text.size()) - 1;
  const std::string closer(text.substr(start).starts_with(std::string(3, opener)) ? 3 : 1, opener);
  std::size_t i = start + closer.size();
  while (i < text.size() && !text.substr(i).starts_with(closer))
    i += opener == '"' && text[i] == '\\' ? 2 : 1;
  if (closer.size() == 3) i = std::min(text.find_first_not_of(opener, i), text.size()) - 1;
  return i;
}

/// toml++ recurses once for each part of a dotted key, so those are counted before it sees them.
void check_key_depth(std::string_view text, const Locate& locate) {
  int dots = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' || text[i] == '\'' || text[i] == '#') {
      i = end_of_text(text, i);
    } else if (text[i] == '\n' || text[i] == '=' || text[i] == ',') {
      dots = 0;
    } else if (text[i] == '.' && ++dots >= kDeepest) {
      refuse_depth(locate(std::ranges::count(text.substr(0, i), '\n') + 1));
    }
  }
}

Item convert(const toml::node& node, const Locate& locate, int depth) {
  Item item{{}, locate(node.source().begin.line)};
  if (depth > kDeepest) refuse_depth(item.origin);
  if (const auto* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [key, member] : *table) members.emplace_back(&key, &member);
    std::ranges::sort(members, [](const auto& a, const auto& b) {
      return a.first->source().begin < b.first->source().begin;
    });
    Table& entries = item.value.emplace<Table>();
    for (const auto& [key, member] : members)
      entries.push_back({std::string(key->str()), convert(*member, locate, depth + 1)});
  } else if (const auto* array = node.as_array()) {
    Array& elements = item.value.emplace<Array>();
    for (const toml::node& element : *array)
      elements.push_back(convert(element, locate, depth + 1));
  } else if (const auto* text = node.as_string()) {
    item.value = text->get();
  } else if (const auto* integer = node.as_integer()) {
    item.value = integer->get();
  } else if (const auto* number = node.as_floating_point()) {
    item.value = number->get();
  } else if (const auto* flag = node.as_boolean()) {
    item.value = flag->get();
  } else {
    fail<ArgumentError>("{}: no key takes a date or a time; put it in quotes if it is a name",
                        item.origin);
  }
  return item;
}

/// What editors and other systems put into a line that TOML does not allow.
std::string_view likely_cause(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != std::string_view::npos; };
  if (has("\u201C") || has("\u201D") || has("\u2018") || has("\u2019"))
    return "; use straight quotes, not curly ones";
  if (has("\u00A0")) return "; the line has a no-break space";
  return has("\\") ? "; write paths with / or in 'single quotes'" : "";
}

Item parse(std::string_view text, const Locate& locate) {
  check_key_depth(text, locate);
  try {
    return convert(toml::parse(text), locate, 0);
  } catch (const toml::parse_error& error) {
    const std::size_t line = std::max<std::size_t>(error.source().begin.line, 1);
    const std::vector<std::string> lines = split(text, '\n');
    fail<ArgumentError>("{}: this is not valid TOML: {}{}", locate(line), error.description(),
                        line <= lines.size() ? likely_cause(lines[line - 1]) : "");
  }
}

std::string in_quotes(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value<std::string>(text),
                                 toml::format_flags::allow_unicode_strings);
  return stream.str();
}

std::string key_text(const std::string& key) {
  const bool bare =
      !key.empty() &&
      key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return bare ? key : in_quotes(key);
}

/// A list of tables, such as layers, gets a line for each.
std::string line_of(const Entry& entry) {
  const auto* array = entry.item.as<Array>();
  std::string text = key_text(entry.key) + " = ";
  if (array == nullptr || array->empty() || array->front().as<Table>() == nullptr)
    return text + inline_text(entry.item) + "\n";
  text += "[\n";
  for (const Item& element : *array) text += fmt::format("  {},\n", inline_text(element));
  return text + "]\n";
}

/// A list of tables that are too long for a line each.
std::string sections_of(std::string_view name, const Array& tables) {
  std::string text;
  for (const Item& table : tables) {
    text += fmt::format("\n[[{}]]\n", name);
    for (const Entry& entry : *table.as<Table>()) text += line_of(entry);
  }
  return text;
}

}  // namespace

Item read_toml(const std::filesystem::path& path) {
  const InputFile file(path);
  if (file.size() > kLargestFile)
    fail<ArgumentError>("{}: a config is limited to 1 MB", file.name());
  const std::string text = file.head(file.size());
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail<ArgumentError>("{}: the file is UTF-16, and TOML must be UTF-8; save it again as that",
                        file.name());
  }
  Item root =
      parse(text, [&](std::size_t line) { return fmt::format("{}:{}", file.name(), line); });
  root.origin = file.name();
  return root;
}

Item parse_toml(std::string_view text, const std::string& origin) {
  return parse(text, [&](std::size_t) { return origin; });
}

Item parse_value(std::string_view text, const std::string& origin) {
  try {
    Item document = parse_toml(fmt::format("value = {}", text), origin);
    if (document.as<Table>()->size() == 1) return *find(document, "value");
  } catch (const ArgumentError&) {
    if (text.find_first_of("[{\"'") == 0) throw;
  }
  return {std::string(text), origin};
}

std::string write_toml(const Item& root) {
  std::string keys;
  std::string sections;
  for (const Entry& entry : *root.as<Table>()) {
    if (const auto* table = entry.item.as<Table>()) {
      sections += fmt::format("\n[{}]\n", key_text(entry.key));
      std::string lists;
      for (const Entry& member : *table) {
        if (entry.key == "sweep" && member.key == "portfolio") {
          lists += sections_of("sweep.portfolio", *member.item.as<Array>());
        } else {
          sections += line_of(member);
        }
      }
      sections += lists;
    } else {
      keys += line_of(entry);
    }
  }
  return keys + sections;
}

std::string inline_text(const Item& item) {
  std::vector<std::string> parts;
  if (const auto* array = item.as<Array>()) {
    for (const Item& element : *array) parts.push_back(inline_text(element));
    return fmt::format("[{}]", join(parts));
  }
  if (const auto* table = item.as<Table>()) {
    for (const Entry& entry : *table)
      parts.push_back(fmt::format("{} = {}", key_text(entry.key), inline_text(entry.item)));
    return parts.empty() ? "{}" : fmt::format("{{ {} }}", join(parts));
  }
  if (const auto* text = item.as<std::string>()) return in_quotes(*text);
  if (const auto* integer = item.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* flag = item.as<bool>()) return *flag ? "true" : "false";
  const std::string digits = fmt::format("{}", *item.as<double>());
  return digits.find_first_not_of("-0123456789") == std::string::npos ? digits + ".0" : digits;
}

}  // namespace covey::config
