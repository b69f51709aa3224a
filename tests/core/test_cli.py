"""The `arrayx` command."""

import subprocess
import sys

import numpy

from folders import ROOT

DEMO = ROOT / "examples" / "demo.py"


def arrayx(*words):
    command = [sys.executable, "-m", "arrayx", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def test_the_script_and_its_siblings_get_arrayx_and_packages_keep_numpy(tmp_path):
    files = {
        "helper.py": "from numpy.random import default_rng\nimport numpy.linalg\n",
        "package/__init__.py": "from .inner import np\n",
        "package/inner.py": "import numpy as np\n",
        "env/site-packages/installed.py": "import numpy as np\n",
        "script.py": """
import sys, pickle
sys.path.append(sys.path[0] + "/env/site-packages")
import numpy as np, numpy.fft as fft
import helper, package, installed
from numpy import *
class Saved: pass
pickle.loads(pickle.dumps(Saved()))
print(np.__name__, fft.__name__, helper.numpy.__name__, package.np.__name__, installed.np.__name__)
print(type(helper.default_rng(0).random(2)).__module__, type(zeros(1)).__module__)
print(__name__, sys.argv[1:], np.ones(2, "e").var())
""",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    done = arrayx("run", "--device", "cpu", tmp_path / "script.py", "--device", "-h")
    assert done.stdout.splitlines() == [
        "arrayx arrayx.fft arrayx arrayx numpy",
        "arrayx arrayx",
        "__main__ ['--device', '-h'] 0.0",
    ], done.stderr


def test_exit_status_and_traceback_are_the_scripts(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("raise SystemExit(7)")
    assert arrayx("run", script).returncode == 7
    script.write_text("1 / 0")
    done = arrayx("run", script)
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr
    assert done.stderr.count("File ") == 1


def test_bad_arguments(tmp_path):
    for words, complaint in [
        (["run"], "name a script"),
        (["run", tmp_path / "absent.py"], "absent.py"),
        (["run", tmp_path], "not a file"),
        (["run", "--device", "abacus", DEMO], "abacus"),
    ]:
        done = arrayx(*words)
        assert done.returncode == 2 and complaint in done.stderr and "Traceback" not in done.stderr


def test_info():
    facts = dict(line.split(maxsplit=1) for line in arrayx("info").stdout.splitlines())
    assert facts["numpy"] == numpy.__version__ and int(facts["threads"]) >= 1
    assert facts["devices"].startswith("cpu") and facts["cuda"]


def test_the_demo_prints_numpys_answers():
    plain = subprocess.run([sys.executable, DEMO], capture_output=True, text=True, check=True)

    def answers(output):
        return [line.partition("[")[0] for line in output.splitlines()[1:]]

    assert answers(arrayx("run", DEMO).stdout) == answers(plain.stdout) != []
