import runpy
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda script: script.stem)
def test_an_example_passes_its_own_checks(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out
