"""Reads a description, and those of the parameters, from a docstring."""

import inspect
import re

_PARAMETER_HEADING = re.compile(
    r"(args|arguments|params|(other )?parameters|keyword arg(ument)?s|attributes):?", re.IGNORECASE
)
_GOOGLE_ENTRY = re.compile(r"(\w+)\s*(?:\(.*?\))?\s*:(.*)")
_NUMPY_ENTRY = re.compile(r"(\w+(?:\s*,\s*\w+)*)\s*(?::.*)?()")
_SPHINX_ENTRY = re.compile(r":(?:param|parameter|arg|argument|keyword)\s+(?:[^:]*\s)?(\w+):(.*)")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def parse_docstring(text: str | None) -> tuple[str, dict[str, str]]:
    """The text less its list of parameters (Google, Sphinx or NumPy), and that list."""
    lines = inspect.cleandoc(text or "").splitlines()
    body: list[str] = []
    descriptions: dict[str, str] = {}

    def is_underlined(index: int) -> bool:
        return index + 1 < len(lines) and set(lines[index + 1].strip()) == {"-"}

    def take_entry(index: int, names: str, first: str) -> int:
        words, end = first.split(), index + 1
        while end < len(lines) and (
            not lines[end].strip() or _indent(lines[end]) > _indent(lines[index])
        ):
            words += lines[end].split()
            end += 1
        descriptions.update(dict.fromkeys(re.findall(r"\w+", names), " ".join(words)))
        return end

    index = 0
    while index < len(lines):
        line = lines[index].strip()
        if entry := _SPHINX_ENTRY.fullmatch(line):
            index = take_entry(index, *entry.groups())
        elif line.startswith((":type ", ":rtype:")):
            index = take_entry(index, "", "")
        elif _PARAMETER_HEADING.fullmatch(line):
            numpy = is_underlined(index)
            # A heading on the first line has lost its indentation relative to its entries.
            margin = _indent(lines[index]) + (0 if numpy or index == 0 else 1)
            index += 2 if numpy else 1
            while index < len(lines) and not lines[index].strip():
                index += 1
            while index < len(lines) and _indent(lines[index]) >= margin:
                entry = (_NUMPY_ENTRY if numpy else _GOOGLE_ENTRY).fullmatch(lines[index].strip())
                if not entry or is_underlined(index):
                    break
                index = take_entry(index, *entry.groups())
        else:
            body.append(lines[index])
            index += 1
    return "\n".join(body).strip(), descriptions
