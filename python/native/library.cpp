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
                                                    {"minimum", minimum},
                                                    {"maximum", maximum},
                                                    {"atan2", atan2},
                                                    {"copysign", copysign},
                                                    {"logical_and", logical_and},
                                                    {"logical_or", logical_or},
                                                    {"logical_xor", logical_xor},
                                                    {"matmul", matmul}};
  for (const auto& [name, function] : unary) functions.add(name, function);
  for (const auto& [name, function] : binary) functions.add(name, function);
  functions.add("astype", astype);
  functions.add("where", where);
  functions.add("clip", clip);
}

void add_creation(Functions& functions) {
  functions.add("asarray", asarray);
  functions.add("full", full);
  functions.add("full_like", full_like);
  functions.add("linspace", linspace);
  functions.add("arange", static_cast<Array (*)(X, X, X, std::optional<DType>)>(arange));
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
}

void add_indexing(Functions& functions) {
  using Indices = const std::vector<Index>&;
  functions.add("take", take);
  functions.add("get", +[](X x, Indices at, X fill) { return x.at(at).get(fill); });
  functions.add("set", +[](X x, Indices at, X values) { return x.at(at).set(values); });
  functions.add("add_at", +[](X x, Indices at, X values) { return x.at(at).add(values); });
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
}

void add_products(Functions& functions) {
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
  add_products(functions);
}

}  // namespace adjoin::python
