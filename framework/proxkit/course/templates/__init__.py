"""The text of the files that the course tools write, with a gap at each @{name}."""

import re
from pathlib import Path


def filled(template: str, /, **values: str) -> str:
    text = Path(__file__).with_name(f"{template}.in").read_text("utf-8")
    return re.sub(r"@\{(\w+)\}", lambda gap: values[gap[1]], text)
