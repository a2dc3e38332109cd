#include "library/scalar/path_tree.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "trace/to_ir.h"

namespace adjoin::detail {
namespace {

using trace::Trace;

constexpr std::size_t most_paths = 256;
/// In one run. This also ends a loop on a traced condition.
constexpr std::size_t most_open_branches = 4096;
/// With more open branches than `most_paths`, the search is given up after this many ops. It cannot
/// be at once, since most of them may be checks, whose other side throws.
constexpr std::size_t most_searched_ops = 10'000'000;

[[noreturn]] void reject_many_paths(Location where) {
  fail(ErrorKind::trace, where,
       "trace_branches found more than {} paths; give it example arguments, apply it to smaller "
       "parts, or write choices with aj::select and loops with aj::while_loop",
       most_paths);
}

/// Takes the given outcomes first, and then the false side of each new branch.
class Explorer final : public BlockWatcher {
 public:
  Explorer(Trace& trace, std::vector<bool> first)
      : BlockWatcher(trace), outcomes(std::move(first)) {}

  std::optional<bool> choose(Number flag, Location where) override {
    if (!is_in_block()) return std::nullopt;
    const bool is_new = next_ == outcomes.size();
    if (is_new) {
      // The same comparison cannot go two ways.
      const auto known = chosen_.find(flag.id);
      const bool is_open = !record::is_constant(flag) && known == chosen_.end();
      if (is_open) open.push_back(next_);
      outcomes.push_back(record::is_constant(flag) ? flag.value != 0 : !is_open && known->second);
      if (open.size() > most_open_branches) reject_many_paths(where);
    }
    if (!record::is_constant(flag)) {
      chosen_[flag.id] = outcomes[next_];
      last_branch = where;
    }
    return outcomes[next_++];
  }
  void saw(bool /*outcome*/, Location /*where*/) override {}

  std::vector<bool> outcomes;
  /// The positions of the outcomes that could have been true instead.
  std::vector<std::size_t> open;
  Location last_branch;

 private:
  std::size_t next_ = 0;
  ir::FlatMap<std::uint64_t, bool> chosen_;
};

class Onlooker final : public BlockWatcher {
 public:
  explicit Onlooker(Trace& trace) : BlockWatcher(trace) {}

  void saw(bool outcome, Location /*where*/) override {
    if (is_in_block()) outcomes.push_back(outcome);
  }

  std::vector<bool> outcomes;
};

/// Gives what the user's code threw, if anything. Adjoin's own errors are not a side's failure.
std::exception_ptr failure_of(FunctionRef<void()> run, std::string& message) {
  try {
    run();
    return nullptr;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    message = error.what();
    return std::current_exception();
  }
}

}  // namespace

void PathTree::add(const std::vector<bool>& outcomes, const char* failure, Location where) {
  Index at = root;
  bool is_new = !nodes_[root].returns;
  for (const bool outcome : outcomes) {
    nodes_[at].returns |= !failure;
    is_new = nodes_[at].sides[outcome ? 1 : 0] == 0;
    if (is_new) {
      nodes_[at].sides[outcome ? 1 : 0] = nodes_.size();
      nodes_.emplace_back();
    }
    at = nodes_[at].sides[outcome ? 1 : 0];
  }
  nodes_[at].returns |= !failure;
  if (failure) nodes_[at].failure = *failure == 0 ? "this side of the branch throws" : failure;
  if (!failure && is_new && ++returning_paths_ > most_paths) reject_many_paths(where);
}

std::string PathTree::failure_at(Index index) const {
  if (index == 0) {
    return "the call takes a side of this branch that none of trace_branches' examples took; add "
           "an example that does";
  }
  std::set<std::string_view> messages;
  for (std::vector<Index> open = {index}; !open.empty();) {
    const Node& node = nodes_[open.back()];
    open.pop_back();
    if (!node.failure.empty()) messages.insert(node.failure);
    std::ranges::copy_if(node.sides, std::back_inserter(open),
                         [](Index side) { return side != 0; });
  }
  return fmt::format("{}", fmt::join(messages, ", or: "));
}

PathTree PathTree::survey(Trace& trace, FunctionRef<FlatTree()> function, Location where) {
  PathTree tree;
  std::exception_ptr first_failure;
  const std::size_t work_before = trace.recorder().work();
  // Each is a run whose outcomes so far are shared, and the position of the one to change.
  std::vector<std::pair<std::shared_ptr<const std::vector<bool>>, std::size_t>> waiting = {{}};
  while (!waiting.empty()) {
    const auto [earlier, position] = std::move(waiting.back());
    waiting.pop_back();
    std::vector<bool> first = earlier ? *earlier : std::vector<bool>();
    first.resize(position);
    if (earlier) first.push_back(true);

    const trace::LocationGuard location;
    const Trace::Scratch scratch(trace);
    Explorer explorer(trace, std::move(first));
    std::string message;
    const std::exception_ptr failure = failure_of([&] { function(); }, message);
    if (!first_failure) first_failure = failure;
    const Location branch = explorer.last_branch.file ? explorer.last_branch : where;
    tree.add(explorer.outcomes, failure ? message.c_str() : nullptr, branch);
    const auto outcomes = std::make_shared<const std::vector<bool>>(std::move(explorer.outcomes));
    for (const std::size_t open : explorer.open) waiting.emplace_back(outcomes, open);
    if (waiting.size() > most_paths && trace.recorder().work() - work_before > most_searched_ops)
      reject_many_paths(branch);
  }
  if (!tree.returns(root)) std::rethrow_exception(first_failure);
  return tree;
}

void add_example(std::shared_ptr<PathTree>& paths, FunctionRef<void(const Leaves&)> function,
                 const Leaves& arguments, Location where) {
  note(where);
  if (!paths) paths = std::make_shared<PathTree>();
  ir::Tensors tensors;
  for (const Array& argument : arguments)
    tensors.push_back(trace::tensor_of(trace::storage_of(argument), "an example"));
  // It is traced, and not just run, so that it takes the same steps as it will later.
  Trace trace(Trace::Purpose::compile);
  const ir::Values parameters =
      trace::add_parameters(trace.builder(), {}, trace::types_of(arguments));
  trace.follow_example(tensors);
  Onlooker onlooker(trace);
  std::string message;
  try {
    const auto run = [&] {
      function(trace.wrap_interleaved(parameters, trace::forms_of(arguments)));
    };
    const bool has_failed = failure_of(run, message) != nullptr;
    paths->add(onlooker.outcomes, has_failed ? message.c_str() : nullptr, where);
  } catch (const trace::NeedsAnEagerRun&) {
    fail(ErrorKind::trace, where,
         "an example of trace_branches meets an effect or a failed check before a branch; move the "
         "effect outside, or choose another example");
  }
}

}  // namespace adjoin::detail
