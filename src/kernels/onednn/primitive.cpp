#include "kernels/onednn/primitive.h"

#include <dlfcn.h>

#include <map>

#include "runtime/headroom.h"
#include "support/fork_gate.h"

namespace adjoin::kernels::onednn {
namespace {

using namespace runtime;

/// Run-time sizes could otherwise fill the cache without bound.
constexpr std::size_t most_cached_plans = 2048;
constexpr std::int64_t bytes_to_generate_a_kernel = std::int64_t{24} << 20;

void* open_library() {
  // The first name is that of the copy that an installation bundles.
  for (const char* name : {"libadjoin-dnnl.so.3", "libdnnl.so.3"}) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_LOCAL)) return library;
  }
  constexpr std::int64_t onednn_bytes = std::int64_t{128} << 20;
  throw Failure(has_headroom(onednn_bytes) ? RoutineStatus::no_onednn
                                           : RoutineStatus::out_of_memory);
}

struct Functions {
  decltype(dnnl_engine_create)* create_engine = Symbol("dnnl_engine_create");
  decltype(dnnl_threadpool_interop_set_max_concurrency)* set_threads =
      Symbol("dnnl_threadpool_interop_set_max_concurrency");
  decltype(dnnl_threadpool_interop_stream_create)* create_stream =
      Symbol("dnnl_threadpool_interop_stream_create");
  decltype(dnnl_stream_destroy)* destroy_stream = Symbol("dnnl_stream_destroy");

  decltype(dnnl_memory_desc_create_with_strides)* strided_layout =
      Symbol("dnnl_memory_desc_create_with_strides");
  decltype(dnnl_memory_desc_create_with_tag)* tagged_layout =
      Symbol("dnnl_memory_desc_create_with_tag");
  decltype(dnnl_memory_desc_equal)* equal_layouts = Symbol("dnnl_memory_desc_equal");
  decltype(dnnl_memory_desc_get_size)* layout_bytes = Symbol("dnnl_memory_desc_get_size");
  decltype(dnnl_memory_desc_destroy)* destroy_layout = Symbol("dnnl_memory_desc_destroy");
  decltype(dnnl_memory_create)* create_memory = Symbol("dnnl_memory_create");
  decltype(dnnl_memory_destroy)* destroy_memory = Symbol("dnnl_memory_destroy");

  decltype(dnnl_primitive_attr_create)* create_attributes = Symbol("dnnl_primitive_attr_create");
  decltype(dnnl_primitive_attr_set_scratchpad_mode)* set_scratch_mode =
      Symbol("dnnl_primitive_attr_set_scratchpad_mode");
  decltype(dnnl_primitive_attr_set_fpmath_mode)* set_math_mode =
      Symbol("dnnl_primitive_attr_set_fpmath_mode");
  decltype(dnnl_primitive_attr_destroy)* destroy_attributes = Symbol("dnnl_primitive_attr_destroy");
  decltype(dnnl_reorder_primitive_desc_create)* describe_reorder =
      Symbol("dnnl_reorder_primitive_desc_create");
  decltype(dnnl_primitive_desc_query_md)* query_layout = Symbol("dnnl_primitive_desc_query_md");
  decltype(dnnl_primitive_desc_destroy)* destroy_description =
      Symbol("dnnl_primitive_desc_destroy");
  decltype(dnnl_primitive_create)* create_primitive = Symbol("dnnl_primitive_create");
  decltype(dnnl_primitive_execute)* execute = Symbol("dnnl_primitive_execute");
  decltype(dnnl_primitive_destroy)* destroy_primitive = Symbol("dnnl_primitive_destroy");
};

const Functions& dnnl() {
  static const Functions functions;
  return functions;
}

template <class T>
using Owned = std::unique_ptr<T, dnnl_status_t (*)(T*)>;

template <class T, class Create, class... Arguments>
Owned<T> own(dnnl_status_t (*destroy)(T*), const Create& create, Arguments... arguments) {
  T* made = nullptr;
  check(create(&made, arguments...));
  return {made, destroy};
}

}  // namespace

void check(dnnl_status_t status) {
  if (status == dnnl_success) return;
  throw Failure(status == dnnl_out_of_memory ? RoutineStatus::out_of_memory
                                             : RoutineStatus::refused);
}

Symbol::Symbol(const char* name) {
  static void* const library = open_library();
  address_ = dlsym(library, name);
  if (!address_) throw Failure(RoutineStatus::no_onednn);
}

dnnl_engine_t engine() {
  static auto* const processor = [] {
    dnnl_engine_t made = nullptr;
    check(dnnl().create_engine(&made, dnnl_cpu, 0));
    return made;
  }();
  return processor;
}

void ThreadPool::parallel_for(int count, const std::function<void(int, int)>& task) {
  if (is_running_ || threads_ == 1) {
    for (int k = 0; k < count; ++k) task(k, count);
    return;
  }
  is_running_ = true;
#pragma omp parallel for schedule(static) num_threads(threads_)
  for (int k = 0; k < count; ++k) task(k, count);
  is_running_ = false;
}

Layout layout(const Sizes& sizes, const Sizes& strides) {
  const auto rank = static_cast<int>(sizes.size());
  if (strides.empty()) {
    return own(dnnl().destroy_layout, dnnl().tagged_layout, rank, sizes.data(), dnnl_f32,
               dnnl_format_tag_any);
  }
  return own(dnnl().destroy_layout, dnnl().strided_layout, rank, sizes.data(), dnnl_f32,
             strides.data());
}

bool are_equal(const_dnnl_memory_desc_t a, const_dnnl_memory_desc_t b) {
  return dnnl().equal_layouts(a, b) != 0;
}

Scratch::Scratch(std::int64_t bytes) : allocation_(pool_acquire(bytes)) {
  if (!allocation_.data) throw Failure(RoutineStatus::out_of_memory);
}

Scratch::Scratch(const_dnnl_memory_desc_t layout)
    : Scratch(static_cast<std::int64_t>(dnnl().layout_bytes(layout))) {}

Primitive::Primitive(int threads, const Describe& describe) : threads_(threads) {
  check(dnnl().set_threads(threads));
  if (!has_headroom(bytes_to_generate_a_kernel)) throw Failure(RoutineStatus::out_of_memory);
  const auto attributes = own(dnnl().destroy_attributes, dnnl().create_attributes);
  check(dnnl().set_scratch_mode(attributes.get(), dnnl_scratchpad_mode_user));
  // An environment variable could otherwise allow oneDNN to round to bf16.
  check(dnnl().set_math_mode(attributes.get(), dnnl_fpmath_mode_strict));
  description_ = own(dnnl().destroy_description, describe, attributes.get());
  primitive_ = own(dnnl().destroy_primitive, dnnl().create_primitive, description_.get());
}

Primitive Primitive::reorder(int threads, const_dnnl_memory_desc_t from,
                             const_dnnl_memory_desc_t to) {
  return {threads, [&](dnnl_primitive_desc_t* description, dnnl_primitive_attr_t attributes) {
            return dnnl().describe_reorder(description, from, engine(), to, engine(), attributes);
          }};
}

const_dnnl_memory_desc_t Primitive::layout_of(int argument) const {
  return dnnl().query_layout(description_.get(), dnnl_query_exec_arg_md, argument);
}

void Primitive::run(std::initializer_list<std::pair<int, const void*>> arguments) const {
  std::vector<Owned<dnnl_memory>> memories;
  std::vector<dnnl_exec_arg_t> bound;
  const auto bind = [&](int argument, const void* data) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it has one type for inputs and
    // outputs.
    void* elements = const_cast<void*>(data);
    memories.push_back(
        own(dnnl().destroy_memory, dnnl().create_memory, layout_of(argument), engine(), elements));
    bound.push_back({argument, memories.back().get()});
  };
  for (const auto& [argument, data] : arguments) {
    if (data) bind(argument, data);
  }
  const Scratch scratch(layout_of(DNNL_ARG_SCRATCHPAD));
  bind(DNNL_ARG_SCRATCHPAD, scratch.data());
  check(dnnl().set_threads(threads_));
  ThreadPool pool(threads_);
  const auto stream = own(dnnl().destroy_stream, dnnl().create_stream, engine(), &pool);
  check(
      dnnl().execute(primitive_.get(), stream.get(), static_cast<int>(bound.size()), bound.data()));
}

Plan cached(const Sizes& key, const std::function<std::vector<Primitive>()>& make) {
  static Mutex mutex;
  // Never destroyed, since oneDNN may already be unloaded at exit.
  static auto* const plans = new std::map<Sizes, Plan>;
  const std::scoped_lock lock(mutex);
  if (const auto found = plans->find(key); found != plans->end()) return found->second;
  if (plans->size() >= most_cached_plans) plans->clear();
  Plan plan = std::make_shared<const std::vector<Primitive>>(make());
  return (*plans)[key] = std::move(plan);
}

}  // namespace adjoin::kernels::onednn
