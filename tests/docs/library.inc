// Afterwards
expect(log_likelihood(4 * aj::eye(2), aj::array({2.0, 2.0})).item(), -1 - std::log(4));
expect(paths.size().value(), 1000 * 50);
expect(residual, 0);
