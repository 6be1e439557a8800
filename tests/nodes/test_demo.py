import subprocess
import sys

# The demo sets up its process's logs, so it gets a process of its own.
DEMO = "from tests.nodes.geth import geth; from vettai.sandbox.demo import run_demo; assert run_demo(geth)"


def test_the_demo_passes_with_geth_on_both_sides_of_the_bridge(pytestconfig):
    run = subprocess.run([sys.executable, "-c", DEMO], cwd=pytestconfig.rootpath, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "across the bridge; it arrived in full" in run.stdout
