#include "passes/calls/closure_copies.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/analysis/flow.h"
#include "ir/analysis/queries.h"

namespace adjoin::passes {

using namespace ir;

namespace {

/// Marks the arguments that the types of the closure parameters name.
void mark_sizes_of_closures(KnownValue& call) {
  const Values& parameters = call.callee->parameters();
  ValueSet named;
  for (const Value* parameter : parameters) {
    if (parameter->type.is_closure())
      for_each_size(parameter->type, [&](const Value* size) { named.insert(size); });
  }
  for (std::size_t k = 0; k < parameters.size(); ++k)
    call.parts[k].is_size = named.contains(parameters[k]);
}

/// Whether the copy still has this argument as one of its last parameters.
bool is_passed_as_it_is(const KnownValue& argument) {
  return argument.is_plain() && !argument.is_size;
}

}  // namespace

struct ClosureCopies::Request {
  explicit Request(KnownValue given) : call(std::move(given)), name(call.callee->name()) {
    mark_sizes_of_closures(call);
    for (KnownValue& argument : call.parts) {
      if (argument.callee) name += "." + argument.callee->name();
      Values& list = is_passed_as_it_is(argument) ? others : bound;
      list = concat(std::move(list), values_at(leaves(argument)));
    }
    for_each_part(call, [&](const KnownValue& part) { describe(part); });
  }

  void describe(const KnownValue& part) {
    key += fmt::format(" {}/{}<{}>", fmt::ptr(part.callee), part.parts.size(),
                       fmt::join(part.types, ","));
    for (const DType dtype : part.types) {
      if (is_variable(dtype))
        type_parameters = std::max(type_parameters, variable_number(dtype) + 1);
    }
    if (part.callee && part.callee->module() != call.callee->module()) is_in_one_module = false;
    if (!part.is_size) return;
    if (part.value->is_constant()) {
      key += fmt::format("={}", part.value->scalar.as_int());
      return;
    }
    const auto number = std::ranges::find(run_time_sizes, part.value) - run_time_sizes.begin();
    if (number == std::ssize(run_time_sizes)) run_time_sizes.push_back(part.value);
    key += fmt::format("#{}", number);
  }

  KnownValue call;
  std::string name;
  std::string key = "closures";
  /// The copy keeps the caller's type variables.
  int type_parameters = 0;
  /// If false, the key holds the address of a function from another module, which may be destroyed
  /// first.
  bool is_in_one_module = true;
  // The copy's arguments, in this order.
  Values run_time_sizes;
  Values bound;
  Values others;
};

Values ClosureCopies::call(Builder& builder, KnownValue call, const Types& results) {
  const Request request(std::move(call));
  const Function& copy = find_or_write(request, builder.where());
  return builder.create(
      OpCode::call, concat(concat(request.run_time_sizes, request.bound), request.others),
      CallAttributes{.callee = &copy, .types = identity_substitution(request.type_parameters)},
      results);
}

const Function& ClosureCopies::find_or_write(const Request& request, Location where) {
  if (const auto found = copies_.find(request.key); found != copies_.end()) return *found->second;
  const Function& origin = *request.call.callee;
  invariant(origin.module() != nullptr, "a function that is called lies in no module");
  const bool is_outermost = !lifter_;
  if (is_outermost) module_ = origin.module();
  const bool is_lasting = request.is_in_one_module && origin.module() == module_;
  Function** slot = is_lasting ? &module_->derived(origin, request.key) : nullptr;
  if (slot && *slot) return **slot;

  if (is_outermost) lifter_.emplace(*module_);
  Function& copy = write(request, where);
  if (slot) unpublished_.emplace_back(slot, &copy);
  if (is_outermost) {
    for (const auto& [place, function] : std::exchange(unpublished_, {})) *place = function;
    lifter_.reset();
    drafts_.clear();
  }
  return copy;
}

Function& ClosureCopies::write(const Request& request, Location where) {
  invariant(lifter_.has_value(), "a copy is written without a lifter");
  Lifter& lifter = *lifter_;
  const Function& origin = *request.call.callee;
  const KnownValues& arguments = request.call.parts;
  const Properties plain = {.type_parameters = request.type_parameters};
  Function& copy = lifter.begin(request.name, plain);
  copy.properties().is_checkpoint = origin.properties().is_checkpoint;
  copies_[request.key] = &copy;

  const CustomRule& given = origin.properties().rule;
  CustomRule& rule = copy.properties().rule;
  const auto copy_rule = [&](const Function* source, const Function*& target, std::size_t shared) {
    if (!source) return;
    Function& function = lifter.begin(source->name(), plain);
    target = &function;
    lifter.end(function, write_body(request, *source, shared, where));
  };
  copy_rule(given.jvp, rule.jvp, arguments.size());
  copy_rule(given.forward, rule.forward, arguments.size());
  copy_rule(given.backward, rule.backward, given.first_covered);
  if (given.exists()) {
    const auto uncovered = std::span(arguments).first(given.first_covered);
    rule.first_covered = request.run_time_sizes.size() + request.bound.size() +
                         std::ranges::count_if(uncovered, is_passed_as_it_is);
  }
  lifter.end(copy, write_body(request, origin, arguments.size(), where));
  return copy;
}

/// The first `shared` parameters of `source` are those of the request's callee.
Block* ClosureCopies::write_body(const Request& request, const Function& source, std::size_t shared,
                                 Location where) {
  require_defined(source, where);
  Function& draft = drafts_.emplace_back();
  std::unordered_map<const Value*, Value*> inside;
  const auto add_parameter = [&](const Type& type, const Substitution& types) {
    const auto size = [&](Value* outside) { return Dim(inside.at(outside)); };
    return draft.add_argument(draft.body(), substitute(type, types, size));
  };

  KnownValue call = request.call;
  call.callee = &source;
  for (const Value* size : request.run_time_sizes) inside[size] = add_parameter(size->type, {});
  for (Value** size : sizes(call.parts))
    *size = (*size)->is_constant() ? draft.constant((*size)->scalar) : inside.at(*size);
  for (KnownValue& argument : call.parts) {
    if (argument.is_plain()) continue;
    for (Value** leaf : leaves(argument)) *leaf = add_parameter((*leaf)->type, {});
  }

  call.parts.resize(shared);
  call.parts.resize(source.parameters().size());
  for (std::size_t k = 0; k < call.parts.size(); ++k) {
    const Value* parameter = source.parameters()[k];
    KnownValue& argument = call.parts[k];
    if (is_passed_as_it_is(argument)) {
      if (parameter->type.is_closure()) {
        fail(ErrorKind::trace, where, "a residual of the custom rule of '{}' is a function",
             request.call.callee->name());
      }
      argument.value = add_parameter(parameter->type, call.types);
    }
    inside[parameter] = argument.value;
    argument.is_size = false;
  }
  Builder builder(draft, where);
  draft.body()->yields = expand_(builder, call);
  return draft.body();
}

}  // namespace adjoin::passes
