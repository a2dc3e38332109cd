// Gives Ipopt any problem of the form: minimise cost(x), with constraints(x) = 0 and bounds on x.
// The compiled functions read and write Ipopt's own arrays.
#pragma once

#include <adjoin/adjoin.h>
#include <adjoin/sparse.h>

#include <IpTNLP.hpp>
#include <algorithm>
#include <functional>
#include <span>
#include <vector>

class IpoptProblem : public Ipopt::TNLP {
 public:
  using Function = std::function<aj::Array(const aj::Array&)>;
  using Index = Ipopt::Index;

  struct Unknowns {
    std::vector<double> values;
    std::vector<double> lower;
    std::vector<double> upper;
  };

  IpoptProblem(const Function& cost, const Function& constraints, Unknowns start)
      : IpoptProblem(cost, constraints, aj::array(start.values), start) {}

  const std::vector<double>& solution() const { return unknowns_.values; }
  const aj::sparse::Derivative& jacobian() const { return jacobian_; }
  const aj::sparse::Derivative& hessian() const { return hessian_; }

  bool get_nlp_info(Index& n, Index& m, Index& jacobian_size, Index& hessian_size,
                    IndexStyleEnum& style) override {
    n = jacobian_.pattern().columns;
    m = jacobian_.pattern().rows;
    jacobian_size = jacobian_.pattern().nonzeros();
    hessian_size = hessian_.pattern().nonzeros();
    style = C_STYLE;
    return true;
  }

  bool get_bounds_info(Index /*n*/, double* lower, double* upper, Index m, double* least,
                       double* most) override {
    std::ranges::copy(unknowns_.lower, lower);
    std::ranges::copy(unknowns_.upper, upper);
    std::fill_n(least, m, 0.0);
    std::fill_n(most, m, 0.0);
    return true;
  }

  bool get_starting_point(Index /*n*/, bool /*wants_x*/, double* x, bool wants_z, double* /*z_l*/,
                          double* /*z_u*/, Index /*m*/, bool wants_multipliers,
                          double* /*multipliers*/) override {
    std::ranges::copy(unknowns_.values, x);
    return !wants_z && !wants_multipliers;
  }

  bool eval_f(Index n, const double* x, bool /*is_new*/, double& cost) override {
    return run(cost_, {std::span(x, n)}, cost);
  }

  bool eval_grad_f(Index n, const double* x, bool /*is_new*/, double* gradient) override {
    return run(gradient_, {std::span(x, n)}, std::span(gradient, n));
  }

  bool eval_g(Index n, const double* x, bool /*is_new*/, Index m, double* values) override {
    return run(constraints_, {std::span(x, n)}, std::span(values, m));
  }

  bool eval_jac_g(Index n, const double* x, bool /*is_new*/, Index /*m*/, Index size, Index* rows,
                  Index* columns, double* values) override {
    if (!values) return list(jacobian_.pattern(), rows, columns);
    return run(jacobian_values_, {std::span(x, n)}, std::span(values, size));
  }

  bool eval_h(Index n, const double* x, bool /*is_new*/, double weight, Index m,
              const double* multipliers, bool /*are_new*/, Index size, Index* rows, Index* columns,
              double* values) override {
    if (!values) return list(hessian_.pattern(), rows, columns);
    return run(hessian_values_, {std::span(x, n), weight, std::span(multipliers, m)},
               std::span(values, size));
  }

  void finalize_solution(Ipopt::SolverReturn /*status*/, Index n, const double* x,
                         const double* /*z_l*/, const double* /*z_u*/, Index /*m*/,
                         const double* /*values*/, const double* /*multipliers*/, double /*cost*/,
                         const Ipopt::IpoptData* /*data*/,
                         Ipopt::IpoptCalculatedQuantities* /*quantities*/) override {
    unknowns_.values.assign(x, x + n);
  }

 private:
  IpoptProblem(const Function& cost, const Function& constraints, const aj::Array& x,
               Unknowns& start)
      : unknowns_(std::move(start)),
        jacobian_(aj::sparse::jacobian(constraints, x)),
        hessian_(aj::sparse::hessian(
            [&](const aj::Array& at, const aj::Array& weight, const aj::Array& multipliers) {
              return weight * cost(at) + sum(multipliers * constraints(at));
            },
            std::tuple(x, 1.0, some_multipliers()), {.triangle = aj::sparse::Triangle::lower})),
        cost_(aj::jit(cost).compile(x)),
        gradient_(aj::jit(aj::grad(cost)).compile(x)),
        constraints_(aj::jit(constraints).compile(x)),
        jacobian_values_(aj::jit(jacobian_).compile(x)),
        hessian_values_(aj::jit(hessian_).compile(x, 1.0, some_multipliers())),
        workspace_(std::max({cost_.workspace_bytes(), gradient_.workspace_bytes(),
                             constraints_.workspace_bytes(), jacobian_values_.workspace_bytes(),
                             hessian_values_.workspace_bytes()})) {}

  /// Only their shape counts: the Hessian's pattern holds for all values.
  aj::Array some_multipliers() const { return aj::zeros({jacobian_.pattern().rows}); }

  bool run(const aj::Compiled& function, std::initializer_list<aj::InputBuffer> inputs,
           const aj::OutputBuffer& output) {
    return static_cast<bool>(function.run(inputs, {output}, workspace_));
  }

  static bool list(const aj::sparse::Pattern& pattern, Index* rows, Index* columns) {
    std::ranges::copy(pattern.row_indices, rows);
    std::ranges::copy(pattern.column_indices, columns);
    return true;
  }

  Unknowns unknowns_;
  aj::sparse::Derivative jacobian_;
  aj::sparse::Derivative hessian_;
  aj::Compiled cost_;
  aj::Compiled gradient_;
  aj::Compiled constraints_;
  aj::Compiled jacobian_values_;
  aj::Compiled hessian_values_;
  aj::Workspace workspace_;
};
