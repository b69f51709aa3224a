"""`explain` and the profile say which loops compiled, and what kept the others in Python."""

import io
import re

import arrayx as ax
import arrayx as np
from loop_checks import machine_code


def label(x):
    return len(f"{x}")


def place(function, offset):
    return f"test_loop_reports.py:{function.__code__.co_firstlineno + offset}  "


def check_refusal(text, f):
    """`label` keeps the second loop of `f` in Python."""
    lines = [line.strip() for line in text.splitlines()]
    start = lines.index(f"in Python  {place(f, 3)}for k in range(len(a)):")
    assert lines[start + 1] == "an f-string is not compiled"
    assert lines[start + 2] == f'{place(label, 1)}return len(f"{{x}}")'


def test_explain_runs_the_function_and_gives_the_reason_each_time():
    def f(a):
        for i in range(len(a)):
            a[i] += i
        for k in range(len(a)):
            a[k] += label(k)

    a = np.zeros(3)
    texts = [ax.explain(f, a) for _ in range(3)]
    for text in texts:
        check_refusal(text, f)
    assert all(text.startswith(f"compiled   {place(f, 1)}for i in") for text in texts)
    assert a.tolist() == [3, 6, 9]


def test_the_profile():
    def f(a):
        for i in range(len(a)):
            a[i] += i
        for k in range(len(a)):
            a[k] += label(k)

    with machine_code(None), ax.profile(file=io.StringIO()) as report:
        ax.jit(f)(np.zeros(3))
    assert f"compiled   {place(f, 1)}for i in range(len(a)):" in str(report)
    check_refusal(str(report), f)


def test_the_exits_of_this_call_are_counted_at_their_line():
    def f(log):
        for i in range(100):
            if i % 40 == 1:
                log.append(f"{i}")

    def exits(text):
        found = re.findall(rf"left for Python (?:once|(\d+) times).*\n *{place(f, 3)}", text)
        return sum(int(count or 1) for count in found)

    assert [exits(ax.explain(f, [])) for _ in range(2)] == [3, 3]


def test_a_function_with_no_source_is_mentioned():
    scope = {}
    exec("def f(x):\n for i in range(3): x += i\n return x", scope)
    assert "source" in ax.explain(scope["f"], 0)


def test_many_loops_fit_on_a_screen(tmp_path):
    path, scope = tmp_path / "many.py", {}
    loop = f" for i in range(3):\n  log[i] = f'{{i}} {'long ' * 40}'\n"
    path.write_text(f"def f(log):\n{loop * 30}")
    exec(compile(path.read_text(), str(path), "exec"), scope)
    lines = ax.explain(scope["f"], {}).splitlines()
    assert 8 <= len(lines) <= 30 and max(map(len, lines)) <= 100
    assert any(" more, of which " in line for line in lines)
