#include "kernels/onednn/product.h"

#include "kernels/onednn/primitive.h"

namespace adjoin::kernels::onednn {
namespace {

Layout layout_of(const Matrix& matrix, std::int64_t rows, std::int64_t columns) {
  return layout({rows, columns},
                matrix.is_transposed ? Sizes{1, matrix.spacing} : Sizes{matrix.spacing, 1});
}

void add_to_result(dnnl_primitive_attr_t attributes) {
  static decltype(dnnl_post_ops_create)* const create = Symbol("dnnl_post_ops_create");
  static decltype(dnnl_post_ops_destroy)* const destroy = Symbol("dnnl_post_ops_destroy");
  static decltype(dnnl_post_ops_append_sum)* const append = Symbol("dnnl_post_ops_append_sum");
  static decltype(dnnl_primitive_attr_set_post_ops)* const attach =
      Symbol("dnnl_primitive_attr_set_post_ops");
  dnnl_post_ops_t steps = nullptr;
  check(create(&steps));
  const std::shared_ptr<dnnl_post_ops> owner(steps, destroy);
  check(append(steps, 1, 0, dnnl_f32));
  check(attach(attributes, steps));
}

Primitive make_matmul(const Product& p, int threads) {
  static decltype(dnnl_matmul_primitive_desc_create)* const describe =
      Symbol("dnnl_matmul_primitive_desc_create");
  const Layout a = layout_of(p.a, p.rows, p.depth);
  const Layout b = layout_of(p.b, p.depth, p.columns);
  const Layout bias = p.bias ? layout({1, p.columns}, {p.columns, 1}) : nullptr;
  const Layout result = layout({p.rows, p.columns}, {p.result_spacing, 1});
  return {threads, [&](dnnl_primitive_desc_t* description, dnnl_primitive_attr_t attributes) {
            if (p.adds_to_result) add_to_result(attributes);
            return describe(description, engine(), a.get(), b.get(), bias.get(), result.get(),
                            attributes);
          }};
}

}  // namespace

void multiply_in_place(const Product& product, int threads) {
  const auto& [rows, columns, depth, a, b, result, spacing, bias, adds] = product;
  const Sizes key = {
      dnnl_matmul, threads,         rows,    columns,         depth, a.spacing, a.is_transposed,
      b.spacing,   b.is_transposed, spacing, bias != nullptr, adds};
  const Plan plan = cached(key, [&] { return std::vector{make_matmul(product, threads)}; });
  plan->front().run({{DNNL_ARG_SRC, a.elements},
                     {DNNL_ARG_WEIGHTS, b.elements},
                     {DNNL_ARG_BIAS, bias},
                     {DNNL_ARG_DST, result}});
}

void multiply_packed(const Product& product, int threads) {
  static decltype(dnnl_threadpool_interop_sgemm)* const gemm =
      Symbol("dnnl_threadpool_interop_sgemm");
  const auto& [rows, columns, depth, a, b, result, spacing, bias, adds] = product;
  ThreadPool pool(threads);
  check(gemm(a.is_transposed ? 'T' : 'N', b.is_transposed ? 'T' : 'N', rows, columns, depth, 1,
             a.elements, a.spacing, b.elements, b.spacing, adds ? 1 : 0, result, spacing, &pool));
}

}  // namespace adjoin::kernels::onednn
