"""ODE solvers with sensitivities: time against error."""
