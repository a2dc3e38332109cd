// GradBench's problems. Each stands in a file of its own under problems/.
#pragma once

#include <adjoin/adjoin.h>

#include <map>
#include <string>

#include "input.h"
#include "timer.h"

namespace gradbench {

using aj::Array;

/// A problem's functions by name. Each reads its input, measures one call, and gives the output.
using Problem = std::map<std::string, Json (*)(const Input&, Timer&)>;

Problem ba();
Problem det();
Problem gmm();
Problem hello();
Problem ht();
Problem kmeans();
Problem llsq();
Problem lse();
Problem lstm();
Problem ode();
Problem particle();
Problem saddle();

}  // namespace gradbench
