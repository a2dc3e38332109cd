// NumPy's everyday functions.
#include "adjoin/arithmetic.h"
#include "adjoin/bits.h"
#include "adjoin/editing.h"
#include "adjoin/layout.h"
#include "adjoin/masked.h"
#include "adjoin/polynomials.h"
#include "adjoin/samples.h"
#include "adjoin/sets.h"
#include "adjoin/summaries.h"
#include "functions.h"

namespace adjoin::python {
namespace {

Blocks nested_blocks(nb::handle object, int depth) {
  // A list that holds itself would overflow the stack.
  constexpr int deepest = 64;
  if (depth > deepest)
    throw ValueError(user_line(),
                     "the lists of block are nested too deeply; join the inner ones first");
  if (PyTuple_Check(object.ptr()))
    throw TypeError(user_line(), "block takes nested lists, not tuples; write [[a, b], [c, d]]");
  if (!PyList_Check(object.ptr())) return convert<Array>(object);
  std::vector<Blocks> parts;
  for (const nb::handle item : object) parts.push_back(nested_blocks(item, depth + 1));
  return Blocks(std::move(parts));
}

}  // namespace

Blocks from_python(nb::handle object, As<Blocks> /*unused*/) { return nested_blocks(object, 0); }

Cuts from_python(nb::handle object, As<Cuts> /*unused*/) {
  if (convert<Array>(object).ndim() == 0) return convert<std::int64_t>(object);
  return convert<std::vector<std::int64_t>>(object);
}

namespace {

void add_masked_reductions(Functions& functions) {
  functions.add("masked_sum", masked::sum);
  functions.add("masked_prod", masked::prod);
  functions.add("masked_mean", masked::mean);
  functions.add("masked_var", masked::var);
  functions.add("masked_std", masked::std);
  functions.add("masked_max", masked::max);
  functions.add("masked_min", masked::min);
  functions.add("masked_any", masked::any);
  functions.add("masked_all", masked::all);
  functions.add("masked_logsumexp", masked::logsumexp);
  functions.add("weighted_logsumexp", weighted_logsumexp);
  functions.add("signed_logsumexp", signed_logsumexp);
  functions.add("nansum", nansum);
  functions.add("nanprod", nanprod);
  functions.add("nanmean", nanmean);
  functions.add("nanvar", nanvar);
  functions.add("nanstd", nanstd);
  functions.add("nanmax", nanmax);
  functions.add("nanmin", nanmin);
  functions.add("nanargmax", nanargmax);
  functions.add("nanargmin", nanargmin);
  functions.add("nancumsum", nancumsum);
  functions.add("nancumprod", nancumprod);
}

void add_summaries(Functions& functions) {
  functions.add("quantile", quantile);
  functions.add("percentile", percentile);
  functions.add("nanquantile", nanquantile);
  functions.add("nanpercentile", nanpercentile);
  functions.add("nanmedian", nanmedian);
  functions.add("minmax", minmax);
  functions.add("ptp", ptp);
  functions.add("average", average);
  functions.add("total_weight", total_weight);
  functions.add("cov", cov);
  functions.add("corrcoef", corrcoef);
  functions.add("bincount", bincount);
  functions.add("digitize", digitize);
  functions.add("histogram_bin_edges", histogram_bin_edges);
  functions.add("histogram", histogram);
  functions.add("histogramdd", histogramdd);
}

void add_samples(Functions& functions) {
  functions.add("gradient", gradient);
  functions.add("ediff1d", ediff1d);
  functions.add("unwrap", unwrap);
  functions.add("convolve", convolve);
  functions.add("correlate", correlate);
  functions.add("map_coordinates", map_coordinates);
  functions.add("logspace", logspace);
  functions.add("geomspace", geomspace);
  functions.add("bartlett", bartlett);
  functions.add("blackman", blackman);
  functions.add("hamming", hamming);
  functions.add("hanning", hanning);
  functions.add("kaiser", kaiser);
}

void add_polynomials(Functions& functions) {
  functions.add("polyadd", polyadd);
  functions.add("polysub", polysub);
  functions.add("polymul", polymul);
  functions.add("polydiv", polydiv);
  functions.add("polyder", polyder);
  functions.add("polyint", polyint);
  functions.add("poly", poly);
  functions.add("roots", roots);
  functions.add("vander", vander);
  functions.add("polyfit", polyfit);
  functions.add("polyfit_covariance", polyfit_covariance);
}

void add_layout(Functions& functions) {
  functions.add("atleast_3d", atleast_3d);
  functions.add("resize", resize);
  functions.add("append", append);
  functions.add("column_stack", column_stack);
  functions.add("dstack", dstack);
  functions.add("block", block);
  functions.add("array_split", array_split);
  functions.add("vsplit", vsplit);
  functions.add("hsplit", hsplit);
  functions.add("dsplit", dsplit);
  functions.add("flipud", flipud);
  functions.add("fliplr", fliplr);
  functions.add("rollaxis", rollaxis);
  functions.add("rot90", rot90);
  functions.add("diagflat", diagflat);
  functions.add("tri", tri);
  functions.add("matvec", matvec);
  functions.add("vecmat", vecmat);
}

void add_positions(Functions& functions) {
  functions.add("argwhere", argwhere);
  functions.add("flatnonzero", flatnonzero);
  functions.add("indices", indices);
  functions.add("ix_", ix_);
  functions.add("diag_indices", diag_indices);
  functions.add("diag_indices_from", diag_indices_from);
  functions.add("tril_indices", tril_indices);
  functions.add("triu_indices", triu_indices);
  functions.add("tril_indices_from", tril_indices_from);
  functions.add("triu_indices_from", triu_indices_from);
  functions.add("ravel_multi_index", ravel_multi_index);
  functions.add("unravel_index", unravel_index);
}

void add_editing(Functions& functions) {
  functions.add(
      "select",
      overload<Array(const std::vector<Array>&, const std::vector<Array>&, const Operand&)>(
          adjoin::select));
  functions.add("choose", choose);
  functions.add("compress", compress);
  functions.add("extract", extract);
  functions.add("trim_zeros", trim_zeros);
  functions.add("erase", erase);
  functions.add("insert", insert);
  functions.add("put", put);
  functions.add("place", place);
  functions.add("fill_diagonal", fill_diagonal);
  functions.add("put_along_axis", put_along_axis);
}

void add_sets(Functions& functions) {
  functions.add("unique", unique);
  functions.add("isin", isin);
  functions.add("intersect1d", intersect1d);
  functions.add("union1d", union1d);
  functions.add("setdiff1d", setdiff1d);
  functions.add("setxor1d", setxor1d);
  functions.add("partition", partition);
  functions.add("argpartition", argpartition);
}

void add_arithmetic(Functions& functions) {
  functions.add("around", around);
  functions.add("rint", rint);
  functions.add("fabs", fabs);
  functions.add("modf", modf);
  functions.add("divmod", divmod);
  functions.add("fmod", fmod);
  functions.add("fma", fma);
  functions.add("gcd", gcd);
  functions.add("lcm", lcm);
  functions.add("fmax", fmax);
  functions.add("fmin", fmin);
  functions.add("heaviside", heaviside);
  functions.add("deg2rad", deg2rad);
  functions.add("rad2deg", rad2deg);
  functions.add("exp2", exp2);
  functions.add("float_power", float_power);
  functions.add("logaddexp2", logaddexp2);
  functions.add("sinc", sinc);
  functions.add("isneginf", isneginf);
  functions.add("isposinf", isposinf);
  functions.add("iscomplex", iscomplex);
  functions.add("isreal", isreal);
  functions.add("array_equal", array_equal);
  functions.add("array_equiv", array_equiv);
}

void add_bits(Functions& functions) {
  functions.add("bitcast", bitcast);
  functions.add("bitwise_count", bitwise_count);
  functions.add("packbits", packbits);
  functions.add("unpackbits", unpackbits);
  functions.add("frexp", frexp);
  functions.add("ldexp", ldexp);
  functions.add("spacing", spacing);
}

}  // namespace

void bind_numpy(nb::module_& module) {
  nb::module_ library = module.def_submodule("library");
  Functions functions(library);
  add_masked_reductions(functions);
  add_summaries(functions);
  add_samples(functions);
  add_polynomials(functions);
  add_layout(functions);
  add_positions(functions);
  add_editing(functions);
  add_sets(functions);
  add_arithmetic(functions);
  add_bits(functions);
  module.def("broadcast_shapes", [](nb::handle given) {
    const auto shapes = convert<std::vector<Shape>>(given);
    return to_python(without_gil([&] { return broadcast_shapes(shapes); }));
  });
}

}  // namespace adjoin::python
