"""Parses YAML with every scalar kept as a string."""

from typing import Any

import yaml

from tool.errors import ConfigError

MAX_VALUES = 1_000_000  # aliases can expand a tiny file to billions of values


def parse(text: str, name: str) -> Any:
    try:
        if root := yaml.compose(text, yaml.SafeLoader):
            _count_values(root, {})
        return root and _read(root)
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


def _count_values(node: yaml.Node, counted: dict[yaml.Node, int]) -> int:
    """Counts what the aliases would expand to, without expanding them."""
    if isinstance(node, yaml.ScalarNode):
        return 1
    if node not in counted:
        is_mapping = isinstance(node, yaml.MappingNode)
        values = [value for _, value in node.value] if is_mapping else node.value
        counted[node] = 1 + sum(_count_values(value, counted) for value in values)
    if counted[node] > MAX_VALUES:
        raise _problem(node, f"the file has more than {MAX_VALUES:,} values")
    return counted[node]


def _read(node: yaml.Node) -> Any:
    if node.tag.startswith("!"):
        raise _problem(node, "a value that starts with ! needs quotes")
    if isinstance(node, yaml.MappingNode):
        return _mapping(node)
    if isinstance(node, yaml.SequenceNode):
        return [_read(item) for item in node.value]
    return None if node.tag.endswith(":null") else node.value


def _mapping(node: yaml.Node) -> dict[str, Any]:
    if not isinstance(node, yaml.MappingNode):
        raise _problem(node, "<< takes a mapping")
    own: dict[str, Any] = {}
    parts = [own]  # an earlier one wins
    for key, value in node.value:
        if not isinstance(key, yaml.ScalarNode):
            raise _problem(key, "a key must be text; put it in quotes")
        if key.tag.endswith(":merge"):
            parts += map(_mapping, value.value if isinstance(value, yaml.SequenceNode) else [value])
        elif key.value in own:
            raise _problem(key, f"the key {key.value!r} is there twice; keep one")
        else:
            own[key.value] = _read(value)
    return {key: value for part in reversed(parts) for key, value in part.items()}


def _problem(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
