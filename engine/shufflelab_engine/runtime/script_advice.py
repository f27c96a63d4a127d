"""The usual reasons why a student's script fails, told from what it printed."""

import re
from collections.abc import Sequence
from pathlib import Path

_PYTHON_2 = re.compile(
    r"Missing parentheses in call to|multiple exception types must be parenthesized"
    r"|name '(xrange|raw_input|unicode|long|basestring|reload|cmp)' is not defined"
    r"|has no attribute '(iteritems|itervalues|iterkeys|has_key|maxint|setdefaultencoding)'"
    r"|unsupported operand type\(s\) for >>|No module named '(cPickle|StringIO|urllib2)'"
    r"|^\s*print +[^(\s=].*\n.*\nSyntaxError",
    re.MULTILINE,
)
_MISSING_FILE = re.compile(
    r"can't open file '([^']+)'|No such file or directory: '([^']+)'|cannot open ([^\s:]+)"
    r"|([^\s:]+): No such file or directory"
)
_SHELL_OPERATORS = {"|", ">", "<", "&&", ";"}


def likely_cause(
    command: Sequence[str], code: int, stderr: str, directory: Path, how_to_ship: str
) -> str:
    cause = _cause(command, code, stderr, directory, how_to_ship)
    return f"Likely cause: {cause}" if cause else ""


def _cause(command: Sequence[str], code: int, stderr: str, directory: Path, ship: str) -> str:
    if operators := _SHELL_OPERATORS.intersection(command):
        return (
            f"a command is not a shell line, so {min(operators)} was passed as an argument. "
            "Wrap it: sh -c '...'"
        )
    if _PYTHON_2.search(stderr):
        return (
            "the script is written for Python 2, and this is Python 3. Change the line shown: "
            "print(x) for print x, range for xrange, .items() for .iteritems()."
        )
    if found := _MISSING_FILE.search(stderr):
        name = next(filter(None, found.groups()))
        if (directory / Path(name).name).exists():
            return f"shipped files lie in the task's own directory, so name it {Path(name).name}"
        return f"{name} is not in the task's directory. Ship it with {ship.format(name)}"
    if found := re.search(r"No module named '(\w+)", stderr):
        return f"{found[1]} is neither installed nor shipped with {ship.format(f'{found[1]}.py')}"
    if re.search(r"(not enough|too many) values to unpack|list index out of range", stderr):
        return "a line has other fields than the script expects. Look for a header or a blank line."
    if re.search(r"invalid literal for int|could not convert string to float", stderr):
        return "a field is not a number. Look for a header line or an empty field."
    if "UnicodeDecodeError" in stderr:
        return "the input is not UTF-8. Convert it: iconv -f WINDOWS-1252 (or UTF-16) -t UTF-8"
    if code == 1 and not stderr and Path(command[0]).name in ("grep", "egrep", "fgrep"):
        return (
            "grep exits with 1 when its split has no match. "
            "In Streaming, allow that with -D stream.non.zero.exit.is.failure=false"
        )
    return ""
