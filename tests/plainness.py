"""Lists the places where the package's code is shorter than it is plain. `make lint` runs it."""

import ast
import re
import sys
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "rbridge_metrics"
VAGUE_NAMES = {"each", "found"}
MOST_POSITIONAL = 4
VARIADIC = {"Grid", "TypeVar"}  # their arguments are a list, and not fields
# A docstring that opens with one of these is a fragment.
FRAGMENTS = {"Of", "Those", "With", "It", "Also"}
# A function's docstring says what it does or returns, and so opens with a verb. None of these is.
NO_VERBS = (
    "A All An Any As At By Each Every For From How If In Its No None One Only R Some The These "
    "They This To Unless What When Where Whether Which Without"
)
FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef


def is_literal(node):
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return is_text or isinstance(node, ast.List | ast.Tuple | ast.JoinedStr)


def is_condition(node):
    match node:
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):
            return True
        case ast.Call(func=ast.Name(id="bool" | "any" | "all" | "isinstance")):
            return True
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return bool(re.match(r"_?(is|are|has|was|may)_", name))
    return False


def is_nothing(node):
    return isinstance(node, ast.List | ast.Tuple) and not node.elts


def in_expression(node):
    """Return what is wrong with one node of code, if anything is."""
    match node:
        case ast.BinOp(left, ast.Mult(), right) if is_literal(left) and is_condition(right):
            return "text or a list is multiplied by a condition; write an if"
        case ast.For(iter=ast.IfExp() as items) | ast.comprehension(iter=ast.IfExp() as items):
            if is_nothing(items.body) or is_nothing(items.orelse):
                return "a loop over nothing stands for a condition; write an if"
        case ast.Starred(ast.Tuple()):
            return "a tuple is unpacked to fill a line; list its items"
        case ast.Slice(upper=end) if is_condition(end):
            return "a slice ends at a condition; write an if"
        case ast.IfExp(orelse=ast.IfExp()) | ast.IfExp(body=ast.IfExp()):
            return "one conditional expression holds another; write if statements"
        case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) if name in VAGUE_NAMES:
            return f"`{name}` does not say what it holds"
        case ast.Call(func=ast.Name(id=name), args=arguments) if name.lstrip("_")[:1].isupper():
            if len(arguments) > MOST_POSITIONAL and name not in VARIADIC:
                return f"{name} gets {len(arguments)} fields by position; name them"
    return None


def in_docstring(node):
    """Return what is wrong with a docstring, if anything is."""
    text = ast.get_docstring(node)
    if text is None:
        return "the module does not say what it is for" if isinstance(node, ast.Module) else None
    opening = re.match(r"[A-Za-z]*", text)[0]
    decorators = [ast.unparse(decorator) for decorator in getattr(node, "decorator_list", ())]
    is_property = any(name.endswith("property") for name in decorators)
    needs_a_verb = isinstance(node, FUNCTIONS) and not is_property
    if opening in FRAGMENTS or (needs_a_verb and opening in NO_VERBS.split()):
        return f'the docstring opens with "{opening}"; say what is returned or done'
    return None


def faults_in(source):
    """Yield the line and the advice for each fault in one module."""
    for node in ast.walk(ast.parse(source)):
        advice = in_expression(node)
        if isinstance(node, ast.Module | ast.ClassDef | FUNCTIONS):
            advice = in_docstring(node)
        if advice:
            located = node.iter if isinstance(node, ast.comprehension) else node
            yield getattr(located, "lineno", 1), advice


def faults_below(folder):
    """Return every fault in a package, and each name that several of its public classes have."""
    faults = []
    homes = defaultdict(list)
    for path in sorted(folder.rglob("*.py")):
        source, name = path.read_text(encoding="utf-8"), path.relative_to(folder).as_posix()
        faults += [f"{name}:{line}: {advice}" for line, advice in sorted(faults_in(source))]
        for node in ast.parse(source).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(name)
    for name, files in homes.items():
        if len(files) > 1:
            faults.append(f"{name} names a class in each of {', '.join(files)}")
    return faults


if __name__ == "__main__":
    sys.exit("\n".join(faults_below(PACKAGE)) or None)
