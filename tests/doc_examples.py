"""The code in the docs, for tests that run it."""

import re
from pathlib import Path


def blocks(page, language):
    text = (Path(__file__).parents[1] / "docs" / page).read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
