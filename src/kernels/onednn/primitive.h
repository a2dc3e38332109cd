// oneDNN, which is large and so is loaded on first use, running on OpenMP's threads.
#pragma once

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>

#include <functional>
#include <memory>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>
#include <vector>

#include "kernels/routines.h"
#include "runtime/memory.h"

namespace adjoin::kernels::onednn {

/// The exception of this folder. Its functions may also throw std::bad_alloc.
struct Failure : std::exception {
  explicit Failure(RoutineStatus cause) : status(cause) {}
  RoutineStatus status;
};

void check(dnnl_status_t status);

/// A function of oneDNN, looked up by name. It converts to any function pointer type.
class Symbol {
 public:
  explicit Symbol(const char* name);
  template <class Function>
  operator Function*() const {
    return reinterpret_cast<Function*>(address_);
  }

 private:
  void* address_;
};

dnnl_engine_t engine();

class ThreadPool : public dnnl::threadpool_interop::threadpool_iface {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {}

  int get_num_threads() const override { return threads_; }
  bool get_in_parallel() const override { return is_running_; }
  void parallel_for(int count, const std::function<void(int, int)>& task) override;
  std::uint64_t get_flags() const override { return 0; }
  void wait() override {}

 private:
  int threads_;
  bool is_running_ = false;
};

using Sizes = std::vector<std::int64_t>;
using Layout = std::shared_ptr<dnnl_memory_desc>;
/// Describes an f32 array. Without strides, the primitive chooses the layout.
Layout layout(const Sizes& sizes, const Sizes& strides = {});
bool are_equal(const_dnnl_memory_desc_t a, const_dnnl_memory_desc_t b);

/// Memory from the pool, for as long as this lives.
class Scratch {
 public:
  explicit Scratch(std::int64_t bytes);
  explicit Scratch(const_dnnl_memory_desc_t layout);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  Scratch(Scratch&&) = delete;
  Scratch& operator=(Scratch&&) = delete;
  ~Scratch() { runtime::pool_return(allocation_); }

  float* data() const { return reinterpret_cast<float*>(allocation_.data); }

 private:
  runtime::Allocation allocation_;
};

/// Immutable, so threads can share one.
class Primitive {
 public:
  using Describe = std::function<dnnl_status_t(dnnl_primitive_desc_t*, dnnl_primitive_attr_t)>;
  Primitive(int threads, const Describe& describe);
  static Primitive reorder(int threads, const_dnnl_memory_desc_t from, const_dnnl_memory_desc_t to);

  const_dnnl_primitive_desc_t description() const { return description_.get(); }
  const_dnnl_memory_desc_t layout_of(int argument) const;

  /// Each pair is a DNNL_ARG_* and that argument's elements. Null arguments are left out.
  void run(std::initializer_list<std::pair<int, const void*>> arguments) const;

 private:
  int threads_;
  std::shared_ptr<dnnl_primitive_desc> description_;
  std::shared_ptr<dnnl_primitive> primitive_;
};

using Plan = std::shared_ptr<const std::vector<Primitive>>;
/// The plan for `key`, which `make` builds if it is not in the cache.
Plan cached(const Sizes& key, const std::function<std::vector<Primitive>()>& make);

}  // namespace adjoin::kernels::onednn
