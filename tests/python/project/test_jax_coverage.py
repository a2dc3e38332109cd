import runpy

from support import ROOT


def test_the_table_of_jaxs_functions_is_current_and_mostly_covered(oracle):
    oracle("jax")
    script = runpy.run_path(str(ROOT / "scripts/jax_coverage.py"))
    rows = script["coverage"]()
    assert script["table"](rows) in script["PAGE"].read_text()
    present, total = script["totals"](rows)
    assert present >= 0.85 * total
