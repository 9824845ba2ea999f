import ast
import os
import subprocess
import sys

from support import fuzz


def test_any_input_gives_a_result_or_one_line_under_caps_on_time_and_memory():
    command = [sys.executable, "-P", fuzz.__file__, "1500", "0"]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    outcomes = ast.literal_eval(done.stdout)
    assert min(outcomes["read"], outcomes["refused"]) > 150
