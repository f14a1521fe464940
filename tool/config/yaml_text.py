"""Parses YAML with every scalar kept as a string."""

from typing import Any

import yaml

from tool.errors import ConfigError

MAX_VALUES = 1_000_000  # aliases can expand a tiny file to billions of values


def parse(text: str, name: str) -> Any:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
        return root and _Reader().read(root)
    except yaml.MarkedYAMLError as error:
        # PyYAML's own message quotes the line, which may hold a password.
        mark = error.problem_mark
        where = f", line {mark.line + 1}" if mark else ""
        problem = ", ".join(filter(None, (error.context, error.problem)))
        if "alias" in problem or "tag" in (error.context or ""):
            problem = "a value that starts with *, & or ! needs quotes"
        elif "'\\t'" in problem:
            problem = "YAML is indented with spaces, not tabs"
        raise ConfigError(f"{name}{where}: {problem}.") from None
    except yaml.YAMLError:
        raise ConfigError(f"{name} holds control characters. Save it as UTF-8 text.") from None
    except RecursionError:
        raise ConfigError(f"{name} is nested too deeply.") from None


class _Reader:
    def __init__(self) -> None:
        self._values = 0

    def read(self, node: yaml.Node) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            raise _problem(node, f"the file has more than {MAX_VALUES:,} values")
        if node.tag.startswith("!"):
            raise _problem(node, "a value that starts with ! needs quotes")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item) for item in node.value]
        return None if node.tag.endswith(":null") else node.value

    def _mapping(self, node: yaml.MappingNode) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _problem(key, "a key must be text; put it in quotes")
            if key.tag.endswith(":merge"):
                merged = self._merged(value) | merged
            elif key.value in own:
                raise _problem(key, f"the key {key.value!r} is there twice; keep one")
            else:
                own[key.value] = self.read(value)
        return merged | own

    def _merged(self, node: yaml.Node) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for part in node.value if isinstance(node, yaml.SequenceNode) else [node]:
            if not isinstance(part, yaml.MappingNode):
                raise _problem(part, "<< takes a mapping")
            merged = self._mapping(part) | merged
        return merged


def _problem(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
