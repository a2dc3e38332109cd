"""A real-time call refuses an output that shares any element with another buffer, and no other."""

import numpy as np
import pytest

import adjoin as aj


@pytest.mark.parametrize("spare_inputs", [0, 20])  # Many buffers are tested in another way.
@pytest.mark.parametrize("length", [0, 1, 3])
def test_exactly_the_overlaps_are_refused(spare_inputs, length):
    spares = [np.ones(1)] * spare_inputs
    function = aj.jit(lambda x, *others: aj.full(2, aj.sum(x) + sum(others)))
    compiled = function.compile(np.ones(length), *spares)
    workspace = np.empty(compiled.workspace_bytes(), np.uint8)
    for start in range(9):
        memory = np.ones(10)
        buffers = [memory[4 : 4 + length], *spares], [memory[start : start + 2]]
        if np.shares_memory(buffers[0][0], buffers[1][0]):
            with pytest.raises(aj.ValueError, match="overlaps"):
                compiled.run(*buffers, workspace)
        else:
            compiled.run(*buffers, workspace)
            assert memory[start] == length + spare_inputs
