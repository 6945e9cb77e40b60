// Einstein's notation, as transposes and matrix products.

#include <algorithm>
#include <cctype>
#include <string>

#include "base/fail.h"
#include "base/wording.h"
#include "covey/array_ops.h"
#include "graph/ops/internal_ops.h"
#include "graph/ops/rules.h"

namespace covey {
namespace {

/// A value with a letter for each axis. Those that "..." stands for have digits, with '0' last.
struct Term {
  Value value;
  std::string labels;

  int axis(char label) const { return static_cast<int>(labels.find(label)); }
  std::int64_t size(char label) const { return value.shape()[axis(label)]; }

  Value arranged(const std::string& wanted) const {
    Axes axes;
    for (const char label : wanted) axes.push_back(axis(label));
    return wanted == labels ? value : transpose(value, axes);
  }
};

bool has_label(std::string_view labels, char label) { return labels.find(label) != labels.npos; }

/// Those of `labels` that are among `others`, or those that are not.
std::string labels_among(std::string labels, std::string_view others, bool among = true) {
  std::erase_if(labels, [&](char label) { return has_label(others, label) != among; });
  return labels;
}

std::string with_digits(std::string text, std::int64_t count) {
  const std::size_t dots = text.find("...");
  if (dots != text.npos) text.erase(dots, 3);
  const auto is_letter = [](unsigned char label) { return std::isalpha(label) != 0; };
  if (!std::ranges::all_of(text, is_letter))
    fail<ArgumentError>("a term has only letters, and \"...\" once at most");
  for (int i = 0; dots != text.npos && i < count; ++i)
    text.insert(dots, 1, static_cast<char>('0' + i));
  return text;
}

/// Takes the diagonal of axes that have the same label.
Term without_repeats(Term term) {
  for (int axis = 0; axis < std::ssize(term.labels); ++axis) {
    const char label = term.labels[axis];
    const int first = term.axis(label);
    if (first == axis) continue;
    const Value& x = term.value;
    if (!may_equal(x.shape()[first], x.shape()[axis]))
      fail<ShapeError>("the axes \"{}\" of shape {} differ in size", label, x.shape());
    const Size length(x, first);
    Value pairs = merge_axes(move_axis(x, axis, first + 1), first, first + 2);
    Sizes sizes = sizes_of(pairs);
    sizes[first] = length * length;
    term.value =
        gather_in_range(reshape(pairs, sizes), arange(x.graph(), length) * (length + 1), first);
    term.labels.erase(axis--, 1);
  }
  return term;
}

Term summed_but_for(const Term& term, std::string_view kept) {
  Axes axes;
  for (const char label : labels_among(term.labels, kept, false)) axes.push_back(term.axis(label));
  return axes.empty() ? term : Term{sum(term.value, axes), labels_among(term.labels, kept)};
}

/// With an axis for each of `labels`, of size 1 where it had none.
Value spread_over(const Term& term, const std::string& labels) {
  Value x = term.arranged(labels_among(labels, term.labels));
  for (int axis = 0; axis < std::ssize(labels); ++axis) {
    if (!has_label(term.labels, labels[axis])) x = expand_dims(x, axis);
  }
  return x;
}

/// An axis of size 1 that is repeated to fill the other term's might as well not be there.
Term without_repeated_ones(const Term& term, const Term& other) {
  std::string kept = term.labels;
  std::erase_if(kept, [&](char label) {
    return term.size(label) == 1 && has_label(other.labels, label) && other.size(label) != 1;
  });
  return summed_but_for(term, kept);
}

Term contracted(Term a, Term b, const std::string& needed) {
  a = without_repeated_ones(a, b);
  b = without_repeated_ones(b, a);
  a = summed_but_for(a, needed + b.labels);
  b = summed_but_for(b, needed + a.labels);
  const std::string shared = labels_among(a.labels, b.labels);
  for (const char label : shared) {
    if (!may_equal(a.size(label), b.size(label)))
      fail<ShapeError>("\"{}\" has the sizes {} and {}", label, a.size(label), b.size(label));
  }
  const std::string batch = labels_among(shared, needed);
  const std::string inner = labels_among(shared, needed, false);
  const std::string rows = labels_among(a.labels, shared, false);
  const std::string columns = labels_among(b.labels, shared, false);
  const std::string result = batch + rows + columns;
  if (inner.empty() || a.value.dtype() != DType::f32 || b.value.dtype() != DType::f32) {
    const Value first = spread_over(a, result + inner);
    return summed_but_for({first * spread_over(b, result + inner), result + inner}, result);
  }
  const auto matrices = [&](const Term& term, const std::string& own) {
    const auto first = static_cast<int>(batch.size());
    const Value x =
        merge_axes(term.arranged(batch + own + inner), first, first + static_cast<int>(own.size()));
    return merge_axes(x, first + 1, x.shape().rank());
  };
  const Value left = matrices(a, rows);
  const Value product = matmul(left, matrices(b, columns), {.transpose_b = true});
  if (rows.size() == 1 && columns.size() == 1) return {product, result};
  Sizes sizes = sizes_of(product);
  sizes.erase(sizes.end() - 2, sizes.end());
  for (const char label : rows) sizes.emplace_back(a.value, a.axis(label));
  for (const char label : columns) sizes.emplace_back(b.value, b.axis(label));
  return {reshape(product, sizes), result};
}

/// Without "->", it has the axes of "...", and then the letters that occur once, in their order.
std::string output_labels(const std::string& equation, std::string all) {
  const std::string digits = labels_among("76543210", all);
  const std::size_t arrow = equation.find("->");
  if (arrow == equation.npos) {
    std::string once = labels_among(all, digits, false);
    std::erase_if(once, [&](char label) { return std::ranges::count(all, label) > 1; });
    std::ranges::sort(once);
    return digits + once;
  }
  const std::string output = with_digits(equation.substr(arrow + 2), std::ssize(digits));
  for (const char label : output) {
    if (!has_label(all, label) || std::ranges::count(output, label) > 1)
      fail<ArgumentError>("\"{}\" must occur in an operand, and only once in the output", label);
  }
  return output;
}

}  // namespace

Value einsum(std::string_view equation, const std::vector<Value>& operands) {
  return at_place(fmt::format("einsum \"{}\"", equation), [&] {
    std::string text(equation);
    std::erase(text, ' ');
    const std::vector<std::string> written = split(text.substr(0, text.find("->")), ',');
    if (written.size() != operands.size())
      fail<ArgumentError>("has {} terms, but {} operands", written.size(), operands.size());
    std::vector<Term> terms;
    std::string all;
    for (const Value& x : operands) {
      const std::string& own = written[terms.size()];
      const std::string labels = with_digits(own, x.shape().rank() + 3 - std::ssize(own));
      if (std::ssize(labels) != x.shape().rank())
        fail<ShapeError>("\"{}\" does not fit shape {}", own, x.shape());
      all += labels;
      terms.push_back(without_repeats({x, labels}));
    }
    const std::string output = output_labels(text, all);
    Term result = terms[0];
    for (std::size_t i = 1; i < terms.size(); ++i) {
      std::string needed = output;
      for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.labels;
      result = contracted(result, terms[i], needed);
    }
    return summed_but_for(result, output).arranged(output);
  });
}

}  // namespace covey
