"""Each example runs against the real package."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize("name", ["pydantic_ai", "langgraph", "openai_agents", "threads", "trio"])
def test_mail_starts_a_turn_in_which_the_agent_asks_a_colleague(name, root):
    done = subprocess.run([sys.executable, EXAMPLES / f"with_{name}.py"], capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("I asked: Safe, once the index is built.\n", 0), done.stderr
    assert not root.exists()


def test_the_guide_quotes_the_example_that_runs():
    (quoted,) = re.findall(
        r"```py\n(.*?)```", (EXAMPLES.parent / "docs/guides/embedding.md").read_text(), re.DOTALL
    )
    assert quoted in (EXAMPLES / "with_pydantic_ai.py").read_text()
