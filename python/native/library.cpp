// The array functions.
#include "adjoin/adjoin.h"
#include "functions.h"

namespace adjoin::python {
namespace {

using X = const Operand&;

template <class Function>
using Table = std::initializer_list<std::pair<const char*, Function*>>;

void add_elementwise(Functions& functions) {
  const Table<Array(X)> unary = {{"negative", adjoin::operator- },
                                  {"positive", adjoin::operator+ },
                                   {"bitwise_invert", adjoin::operator~},
                                    {"abs", abs},
                                    {"reciprocal", reciprocal},
                                    {"log2", log2},
                                    {"log10", log10},
                                    {"cbrt", cbrt},
                                    {"asinh", asinh},
                                    {"acosh", acosh},
                                    {"atanh", atanh},
                                    {"signbit", signbit},
                                    {"erfc", erfc},
                                    {"ndtr", ndtr},
                                    {"ndtri", ndtri},
                                    {"lgamma", lgamma},
                                    {"digamma", digamma},
                                    {"sign", sign},
                                    {"square", square},
                                    {"sqrt", sqrt},
                                    {"exp", exp},
                                    {"expm1", expm1},
                                    {"log", log},
                                    {"log1p", log1p},
                                    {"sin", sin},
                                    {"cos", cos},
                                    {"tan", tan},
                                    {"asin", asin},
                                    {"acos", acos},
                                    {"atan", atan},
                                    {"sinh", sinh},
                                    {"cosh", cosh},
                                    {"tanh", tanh},
                                    {"erf", erf},
                                    {"floor", floor},
                                    {"ceil", ceil},
                                    {"trunc", trunc},
                                    {"round", round},
                                    {"relu", relu},
                                    {"sigmoid", sigmoid},
                                    {"isnan", isnan},
                                    {"isinf", isinf},
                                    {"isfinite", isfinite},
                                    {"logical_not", logical_not},
                                    {"real", real},
                                    {"imag", imag},
                                    {"conj", conj},
                                    {"angle", angle},
                                    {"stop_gradient", stop_gradient}};
  const Table<Array(X, X)> binary = {{"add", adjoin::operator+ },
                                      {"subtract", adjoin::operator- },
                                       {"multiply", adjoin::operator* },
                                        {"divide", adjoin::operator/ },
                                         {"equal", adjoin::operator== },
                                          {"not_equal", adjoin::operator!= },
                                           {"less", adjoin::operator<},
                                            {"less_equal", adjoin::operator<= },
                                             {"greater", adjoin::operator> },
                                              {"greater_equal", adjoin::operator>= },
                                               {"bitwise_and", adjoin::operator& },
                                                {"bitwise_or", adjoin::operator| },
                                                 {"bitwise_xor", adjoin::operator^ },
                                                  {"bitwise_left_shift", adjoin::operator<< },
                                                   {"bitwise_right_shift", adjoin::operator>> },
                                                    {"floor_divide", floor_divide},
                                                    {"remainder", remainder},
                                                    {"pow", pow},
                                                    {"hypot", hypot},
                                                    {"logaddexp", logaddexp},
                                                    {"nextafter", nextafter},
                                                    {"minimum", minimum},
                                                    {"maximum", maximum},
                                                    {"atan2", atan2},
                                                    {"copysign", copysign},
                                                    {"logical_and", logical_and},
                                                    {"logical_or", logical_or},
                                                    {"logical_xor", logical_xor},
                                                    {"matmul", matmul}};
  for (const auto& [name, function] : unary) functions.add(name, function, {1});
  for (const auto& [name, function] : binary) {
    // These are much faster for some constants.
    constexpr std::array<std::string_view, 5> particular = {
        "pow", "floor_divide", "remainder", "bitwise_left_shift", "bitwise_right_shift"};
    functions.add(name, function, {std::ranges::count(particular, name) > 0 ? 0U : 2U});
  }
  functions.add("astype", astype);
  functions.add("make_complex", make_complex);
  functions.add("where", where, {3});
  functions.add("clip", clip, {3});
  functions.add("isclose", isclose);
  functions.add("allclose", allclose);
  functions.add("nan_to_num", nan_to_num);
}

void add_creation(Functions& functions) {
  functions.add("asarray", asarray);
  functions.add("full", full);
  functions.add("full_like", full_like);
  functions.add("linspace", linspace);
  functions.add("tril", tril);
  functions.add("triu", triu);
  functions.add("diag", diag);
  functions.add("meshgrid", meshgrid);
  functions.add("eye",
                overload<Array(const Size&, const Size&, std::int64_t, DType, Location)>(eye));
  functions.add("arange", overload<Array(X, X, X, std::optional<DType>)>(arange));
}

void add_manipulation(Functions& functions) {
  functions.add("reshape", reshape);
  functions.add("broadcast_to", broadcast_to);
  functions.add("permute_dims", permute_dims);
  functions.add("matrix_transpose", matrix_transpose);
  functions.add("expand_dims", expand_dims);
  functions.add("squeeze", squeeze);
  functions.add("flip", flip);
  functions.add("concat", concat);
  functions.add("stack", stack);
  functions.add("hstack", hstack);
  functions.add("vstack", vstack);
  functions.add("unstack", unstack);
  functions.add("broadcast_arrays", broadcast_arrays);
  functions.add("swapaxes", swapaxes);
  functions.add("diagonal", diagonal);
  functions.add("roll", roll);
  functions.add("tile", tile);
  functions.add("repeat", repeat);
  functions.add("pad", pad);
  using Parts = std::vector<Array>;
  functions.add("split_evenly", overload<Parts(X, std::int64_t, int)>(split));
  functions.add("split_at", overload<Parts(X, const std::vector<std::int64_t>&, int)>(split));
}

using Indices = const std::vector<Index>&;

template <auto how>
Array update_at(X x, Indices at, X values, OutOfRange mode) {
  return (x.at(at).with(mode).*how)(values);
}

void add_indexing(Functions& functions) {
  functions.add("take", take);
  functions.add("take_along_axis", take_along_axis);
  functions.add("get", +[](X x, Indices at, X fill) { return x.at(at).get(fill); });
  functions.add(
      "get_clamped", +[](X x, Indices at) { return x.at(at).with(OutOfRange::clamp).get(); });
  functions.add("set_at", update_at<&Selection::set>, {3, 1});
  functions.add("add_at", update_at<&Selection::add>, {3, 1});
  functions.add("subtract_at", update_at<&Selection::subtract>, {3, 1});
  functions.add("multiply_at", update_at<&Selection::multiply>, {3, 1});
  functions.add("min_at", update_at<&Selection::min>, {3, 1});
  functions.add("max_at", update_at<&Selection::max>, {3, 1});
}

void add_reductions(Functions& functions) {
  functions.add("sum", sum);
  functions.add("prod", prod);
  functions.add("mean", mean);
  functions.add("max", max);
  functions.add("min", min);
  functions.add("any", any);
  functions.add("all", all);
  functions.add("logsumexp", logsumexp);
  functions.add("norm", norm);
  functions.add("argmax", argmax);
  functions.add("argmin", argmin);
  functions.add("var", var);
  functions.add("std", adjoin::std);
  functions.add("median", median);
  functions.add("count_nonzero", count_nonzero);
  functions.add("cumulative_sum", cumulative_sum);
  functions.add("cumulative_prod", cumulative_prod);
  functions.add("cumsum", cumsum);
  functions.add("cumprod", cumprod);
}

void add_sorting(Functions& functions) {
  functions.add("sort", sort);
  functions.add("argsort", argsort);
  functions.add("top_k", top_k);
  functions.add("searchsorted", searchsorted);
  functions.add("lexsort", lexsort);
  functions.add("sort_complex", sort_complex);
  functions.add("nonzero", overload<std::vector<Array>(X)>(nonzero));
  functions.add("nonzero_padded", overload<std::vector<Array>(X, const Size&, X)>(nonzero));
  functions.add("unique_all", unique_all);
  functions.add("unique_values", unique_values);
  functions.add("unique_counts", unique_counts);
  functions.add("unique_inverse", unique_inverse);
}

void add_numerical(Functions& functions) {
  functions.add("diff", diff);
  functions.add("trapezoid", trapezoid);
  functions.add("interp", interp);
  functions.add("polyval", polyval);
}

void add_products(Functions& functions) {
  functions.add("dot", dot);
  functions.add("inner", inner);
  functions.add("outer", outer);
  functions.add("kron", kron);
  functions.add("vecdot", vecdot);
  functions.add("cross", cross);
  using AxisList = const std::vector<int>&;
  functions.add("tensordot", overload<Array(X, X, AxisList, AxisList)>(tensordot));
  functions.add("tensordot_count", overload<Array(X, X, int)>(tensordot));
  functions.add(
      "einsum", +[](std::string_view subscripts, const std::vector<Array>& operands) {
        return einsum(subscripts, operands);
      });
}

}  // namespace

void bind_library(nb::module_& module) {
  Functions functions(module.def_submodule("library"));
  add_elementwise(functions);
  add_creation(functions);
  add_manipulation(functions);
  add_indexing(functions);
  add_reductions(functions);
  add_sorting(functions);
  add_numerical(functions);
  add_products(functions);
}

}  // namespace adjoin::python
