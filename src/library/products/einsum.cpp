// `einsum`, as transposes, sums and `matmul`.
#include <algorithm>
#include <cctype>
#include <map>

#include "adjoin/elementwise.h"
#include "adjoin/manipulation.h"
#include "adjoin/products.h"
#include "adjoin/reductions.h"
#include "library/common.h"
#include "library/products/contraction_order.h"

namespace adjoin {
namespace {

using library::reject;
using library::Trace;

/// A letter, or for an axis under "...", its negative position from the end of those axes.
using Label = int;
using Labels = std::vector<Label>;

constexpr std::string_view ellipsis = "...";
/// A size that is known only at run time is usually that of a batch, and so large.
constexpr double assumed_dynamic_size = 1000;

bool contains(const Labels& labels, Label label) {
  return std::ranges::find(labels, label) != labels.end();
}

int position_of(const Labels& labels, Label label) {
  return static_cast<int>(std::ranges::find(labels, label) - labels.begin());
}

Labels join(Labels a, const Labels& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

/// Those of `labels` that are in `others`, or with `wanted` false, those that are not.
Labels filter(Labels labels, const Labels& others, bool wanted = true) {
  std::erase_if(labels, [&](Label label) { return contains(others, label) != wanted; });
  return labels;
}

class Subscripts {
 public:
  Subscripts(std::string_view text, const std::vector<Array>& operands) : text_(text) {
    std::string compact(text);
    std::erase(compact, ' ');
    const std::size_t arrow = compact.find("->");
    const std::string terms = compact.substr(0, arrow) + ',';
    if (std::ranges::count(terms, ',') != std::ssize(operands)) {
      reject_because(
          fmt::format("it must have one term for each of the {} operands", operands.size()));
    }
    std::size_t begin = 0;
    for (const Array& operand : operands) {
      const std::size_t end = terms.find(',', begin);
      add_input(std::string_view(terms).substr(begin, end - begin), operand.ndim());
      begin = end + 1;
    }
    output_ =
        arrow == std::string::npos ? implicit_output() : explicit_output(compact.substr(arrow + 2));
  }

  const Labels& input(std::size_t k) const { return inputs_[k]; }
  const Labels& output() const { return output_; }

  Labels labels_of_inputs() const {
    Labels labels;
    for (const Labels& input : inputs_) labels = join(labels, input);
    return labels;
  }

 private:
  [[noreturn]] void reject_because(std::string_view reason) const {
    reject(ErrorKind::value, "einsum cannot use \"{}\": {}; write it like \"ij,jk->ik\"", text_,
           reason);
  }

  Labels parse_term(std::string_view term, int ellipsis_rank) const {
    const std::size_t dots = term.find(ellipsis);
    Labels labels;
    for (std::size_t k = 0; k < term.size(); ++k) {
      if (k == dots) {
        for (int axis = -ellipsis_rank; axis < 0; ++axis) labels.push_back(axis);
        k += ellipsis.size() - 1;
      } else if (std::isalpha(static_cast<unsigned char>(term[k])) != 0) {
        labels.push_back(static_cast<unsigned char>(term[k]));
      } else {
        reject_because(fmt::format("'{}' is not a letter", term[k]));
      }
    }
    return labels;
  }

  void add_input(std::string_view term, int rank) {
    const int unnamed = rank - static_cast<int>(parse_term(term, 0).size());
    if (unnamed < 0 || (unnamed > 0 && term.find(ellipsis) == std::string_view::npos)) {
      reject(ErrorKind::shape,
             "einsum's term \"{}\" does not fit an operand of rank {}; give each axis one letter",
             term, rank);
    }
    ellipsis_rank_ = std::max(ellipsis_rank_, unnamed);
    inputs_.push_back(parse_term(term, unnamed));
  }

  /// The axes under "...", and then the letters that appear once, in alphabetical order.
  Labels implicit_output() const {
    std::map<Label, int> counts;
    for (const Label label : labels_of_inputs()) ++counts[label];
    Labels labels;
    for (const auto& [label, count] : counts) {
      if (label < 0 || count == 1) labels.push_back(label);
    }
    return labels;
  }

  Labels explicit_output(std::string_view term) const {
    Labels labels = parse_term(term, ellipsis_rank_);
    for (const Label label : labels) {
      if (std::ranges::count(labels, label) > 1) reject_because("its output repeats a letter");
      if (!contains(labels_of_inputs(), label))
        reject_because("its output has a letter of no operand");
    }
    return labels;
  }

  std::string_view text_;
  int ellipsis_rank_ = 0;
  std::vector<Labels> inputs_;
  Labels output_;
};

using LabelSizes = std::map<Label, ir::Dim>;

LabelSizes find_sizes(const Subscripts& subscripts, const std::vector<Array>& operands) {
  LabelSizes sizes;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    const ir::Dims dims = trace::type_of(operands[k]).dims;
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const Label label = subscripts.input(k)[axis];
      ir::Dim& size = sizes.try_emplace(label, 1).first->second;
      const std::string what =
          fmt::format("einsum's '{}'",
                      label < 0 ? std::string(ellipsis) : std::string(1, static_cast<char>(label)));
      size = trace::broadcast_dims({size}, {dims[axis]}, what).front();
    }
  }
  return sizes;
}

/// An array whose axes have distinct labels.
struct Term {
  Array array;
  Labels labels;

  Array ordered(const Labels& order) const {
    std::vector<int> axes;
    for (const Label label : order) axes.push_back(position_of(labels, label));
    return permute_dims(array, axes);
  }

  std::vector<Size> sizes(const Labels& of) const {
    std::vector<Size> result;
    for (const Label label : of) result.push_back(array.shape(position_of(labels, label)));
    return result;
  }

  /// The array with its axes in `order`, and an axis of size 1 for each label that it lacks.
  Array aligned(const Labels& order) const {
    Array result = ordered(filter(order, labels));
    for (const Label label : filter(order, labels, false)) {
      result = expand_dims(result, position_of(order, label));
    }
    return result;
  }

  Term summed_except(const Labels& needed) const {
    std::vector<int> axes;
    for (const Label label : filter(labels, needed, false))
      axes.push_back(position_of(labels, label));
    return axes.empty() ? *this : Term{sum(array, axes), filter(labels, needed)};
  }
};

/// Broadcasts an operand to its labels' sizes, and takes the diagonal where a label repeats.
Term make_term(const Array& operand, const Labels& labels, const LabelSizes& sizes) {
  Labels distinct;
  ir::Dims dims;
  ir::Dims distinct_dims;
  for (const Label label : labels) {
    dims.push_back(sizes.at(label));
    if (contains(distinct, label)) continue;
    distinct.push_back(label);
    distinct_dims.push_back(dims.back());
  }
  const auto emit = [&](ir::Builder& builder, ir::Value* value) {
    value = trace::broadcast(builder, value, dims, "einsum");
    if (distinct == labels) return value;
    return builder.tabulate(distinct_dims, [&](const ir::Values& indices) {
      ir::Values spread;
      for (const Label label : labels) spread.push_back(indices[position_of(distinct, label)]);
      return builder.index(value, spread);
    });
  };
  return {library::rearranged(operand, emit), distinct};
}

/// The term, reshaped to a batch of matrices.
Array grouped(const Term& term, const Labels& batch, const Labels& rows, const Labels& columns) {
  std::vector<Size> shape = term.sizes(batch);
  for (const Labels& group : {rows, columns}) {
    const std::vector<Size> sizes = term.sizes(group);
    Size total = sizes.empty() ? Size(1) : sizes.front();
    for (std::size_t k = 1; k < sizes.size(); ++k) total = total * sizes[k];
    shape.push_back(total);
  }
  return reshape(term.ordered(join(join(batch, rows), columns)), shape);
}

Term contract(Term a, Term b, const Labels& needed) {
  a = a.summed_except(join(needed, b.labels));
  b = b.summed_except(join(needed, a.labels));
  const Labels shared = filter(a.labels, b.labels);
  const Labels batch = filter(shared, needed);
  const Labels inner = filter(shared, needed, false);
  const Labels rows = filter(a.labels, shared, false);
  const Labels columns = filter(b.labels, shared, false);
  const Labels kept = join(join(batch, rows), columns);
  // So that the product comes out in the order that is wanted, and needs no transposing.
  if (!rows.empty() && !columns.empty() &&
      position_of(needed, columns[0]) < position_of(needed, rows[0]))
    return contract(b, a, needed);
  // As a matrix, an array whose summed axes lie between the others would be a copy.
  const auto is_split = [&](const Term& term, const Labels& free) {
    const int summed = position_of(term.labels, inner[0]);
    return !free.empty() && position_of(term.labels, free[0]) < summed &&
           summed < position_of(term.labels, free.back());
  };
  if (inner.empty() || kept == batch || (columns.empty() && is_split(a, rows)) ||
      (rows.empty() && is_split(b, columns))) {
    const Labels all = join(kept, inner);
    return Term{a.aligned(all) * b.aligned(all), all}.summed_except(kept);
  }
  std::vector<Size> shape = a.sizes(join(batch, rows));
  for (const Size& size : b.sizes(columns)) shape.push_back(size);
  const Array left = grouped(a, batch, rows, inner);
  return {reshape(matmul(left, grouped(b, batch, inner, columns)), shape), kept};
}

std::vector<library::ContractionStep> order_of(const std::vector<Term>& terms, const Labels& output,
                                               const LabelSizes& sizes) {
  if (terms.size() == 2) return {{0, 1}};
  if (sizes.size() > library::most_labels) {
    reject(ErrorKind::shape, "einsum has {} different axes, and the limit is {}; merge some",
           sizes.size(), library::most_labels);
  }
  const auto as_set = [&](const Labels& labels) {
    library::LabelSet set;
    for (const Label label : labels) set.set(std::distance(sizes.begin(), sizes.find(label)));
    return set;
  };
  std::vector<library::LabelSet> operands;
  operands.reserve(terms.size());
  for (const Term& term : terms) operands.push_back(as_set(term.labels));
  std::vector<double> estimates;
  for (const auto& [label, size] : sizes)
    estimates.push_back(size.is_constant() ? static_cast<double>(size.constant())
                                           : assumed_dynamic_size);
  return library::contraction_order(operands, as_set(output), estimates);
}

Term contract_all(std::vector<Term> terms, const Labels& output, const LabelSizes& sizes) {
  for (const auto& [first, second] : order_of(terms, output, sizes)) {
    // A term that has been used is left without labels.
    const Term a = std::exchange(terms[first], {});
    const Term b = std::exchange(terms[second], {});
    Labels needed = output;
    for (const Term& term : terms) needed = join(needed, term.labels);
    terms.push_back(contract(a, b, needed));
  }
  return terms.back();
}

}  // namespace

Array einsum(std::string_view subscripts, const std::vector<Array>& operands, Location where) {
  detail::note(where);
  const Subscripts parsed(subscripts, operands);
  const LabelSizes sizes = find_sizes(parsed, operands);
  const trace::ElementType type = trace::common_type(operands);
  const trace::ElementType working = is_half(type.dtype) ? trace::ElementType{DType::f32} : type;
  return Trace::apply([&](Trace& /*trace*/) {
    std::vector<Term> terms;
    for (std::size_t k = 0; k < operands.size(); ++k)
      terms.push_back(make_term(library::convert(operands[k], working), parsed.input(k), sizes));
    const Term result = contract_all(std::move(terms), parsed.output(), sizes);
    const Array ordered = result.summed_except(parsed.output()).ordered(parsed.output());
    return detail::Leaves{library::convert(astype(ordered, type.dtype), type)};
  })[0];
}

}  // namespace adjoin
