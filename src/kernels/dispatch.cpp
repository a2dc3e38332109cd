#include "kernels/dispatch.h"

#include <algorithm>
#include <cstring>

#include "kernels/blas.h"
#include "kernels/guards.h"
#include "kernels/long_sums.h"
#include "kernels/onednn/convolution.h"
#include "kernels/onednn/primitive.h"
#include "kernels/onednn/product.h"
#include "runtime/threads.h"
#include "support/machine.h"

namespace adjoin::kernels {
namespace {

using namespace runtime;

/// The second matrix stays in the cache where it lies up to this width and size.
constexpr std::int64_t widest_unpacked = 1000;
constexpr std::int64_t largest_unpacked = 1 << 19;
/// Packing pays from so many rows and products on.
constexpr std::int64_t fewest_packed_rows = 256;
constexpr double fewest_packed_products = 1 << 26;

enum class Kernel : std::uint8_t { in_place, packed, blas };

Kernel choose_kernel(const DotCall& call, double products) {
  if (call.element_bytes != sizeof(float) || products == 0) return Kernel::blas;
  const bool is_wide = !call.b_transposed && call.columns > widest_unpacked;
  if (call.rows < fewest_packed_rows) return is_wide ? Kernel::blas : Kernel::in_place;
  if (is_wide || call.depth * call.columns > largest_unpacked) return Kernel::packed;
  return call.bias || products < fewest_packed_products ? Kernel::in_place : Kernel::packed;
}

template <class Run>
RoutineStatus status_of(const Run& run) noexcept {
  const Permit permit(Work::lengthy);
  try {
    return run();
  } catch (const onednn::Failure& failure) {
    return failure.status;
  } catch (const std::bad_alloc&) {
    return RoutineStatus::out_of_memory;
  }
}

/// Sets each row to the bias, or to zero if that is null.
void fill_rows(void* to, std::int64_t rows, std::int64_t row_bytes, const void* bias, int threads) {
  if (row_bytes == 0) return;
#pragma omp parallel for schedule(static) num_threads(threads)
  for (std::int64_t row = 0; row < rows; ++row) {
    std::byte* start = static_cast<std::byte*>(to) + (row * row_bytes);
    if (bias) {
      std::memcpy(start, bias, row_bytes);
    } else {
      std::memset(start, 0, row_bytes);
    }
  }
}

onednn::Product product_of(const DotCall& call) {
  return {.rows = call.rows,
          .columns = call.columns,
          .depth = call.depth,
          .a = {static_cast<const float*>(call.a), call.a_transposed ? call.rows : call.depth,
                call.a_transposed != 0},
          .b = {static_cast<const float*>(call.b), call.b_transposed ? call.depth : call.columns,
                call.b_transposed != 0},
          .result = static_cast<float*>(call.product),
          .result_spacing = call.columns};
}

RoutineStatus multiply(const DotCall& call, int threads) {
  const double products =
      static_cast<double>(call.rows * call.columns) * static_cast<double>(call.depth);
  threads = allowed_threads(products < any_machine.costs.kernel_thread ? 1 : threads);
  const Kernel kernel = choose_kernel(call, products);
  onednn::Product product = product_of(call);
  if (kernel == Kernel::in_place) {
    product.bias = static_cast<const float*>(call.bias);
    multiply_in_parts(product, threads);
    return RoutineStatus::done;
  }
  if (call.bias || products == 0)
    fill_rows(call.product, call.rows, call.columns * call.element_bytes, call.bias, threads);
  if (products == 0) return RoutineStatus::done;
  if (kernel == Kernel::packed) {
    product.adds_to_result = call.bias != nullptr;
    onednn::multiply_packed(product, threads);
    return RoutineStatus::done;
  }
  return blas_dot(call, call.bias != nullptr, threads) ? RoutineStatus::done
                                                       : RoutineStatus::too_large;
}

void convolve(const ConvolutionCall& call, int threads, PackedWeights* packed) {
  const std::int64_t depth = call.channels / call.groups * call.taps();
  const std::array<std::int64_t, 3> rows = {call.images * call.positions(), call.outputs,
                                            call.images * call.windows()};
  const std::array<std::int64_t, 3> columns = {call.channels, depth, call.outputs};
  const double products = static_cast<double>(rows[ConvolutionCall::of_output] * call.outputs) *
                          static_cast<double>(depth);
  threads = allowed_threads(products < any_machine.costs.kernel_thread ? 1 : threads);
  if (products == 0 || call.positions() == 0) {
    fill_rows(std::array{call.input, call.weight, call.output}[call.part], rows[call.part],
              columns[call.part] * std::int64_t{sizeof(float)}, call.bias, 1);
  } else if (call.part == ConvolutionCall::of_weight) {
    convolve_in_parts(call, [&](const ConvolutionCall& part) {
      if (onednn::suits_gathered_windows(part)) {
        onednn::weight_from_gathered_windows(part, threads);
      } else {
        onednn::convolve(part, threads, nullptr);
      }
    });
  } else {
    onednn::convolve(call, threads, call.has_constant_weight ? packed : nullptr);
  }
}

}  // namespace

std::shared_ptr<const void> PackedWeights::find(Key key) {
  const std::scoped_lock lock(mutex_);
  return weights_[key];
}

void PackedWeights::keep(Key key, std::shared_ptr<const void> packed) {
  const std::scoped_lock lock(mutex_);
  weights_[key] = std::move(packed);
}

RoutineStatus run_dot(const DotCall& call, int threads) noexcept {
  return status_of([&] {
    const RoutineStatus status = multiply(call, threads);
    if (status == RoutineStatus::done)
      apply_guards(call, [&](const DotCall& other) { multiply(other, threads); });
    return status;
  });
}

RoutineStatus run_convolution(const ConvolutionCall& call, int threads,
                              PackedWeights* packed) noexcept {
  return status_of([&] {
    convolve(call, threads, packed);
    apply_guards(call, [&](const ConvolutionCall& other) { convolve(other, threads, nullptr); });
    return RoutineStatus::done;
  });
}

}  // namespace adjoin::kernels
