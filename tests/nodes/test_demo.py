from tests.nodes.geth import geth
from vettai.sandbox.demo import run_demo


def test_the_demo_passes_with_geth_on_both_sides_of_the_bridge(capsys):
    assert run_demo(geth)
    assert "across the bridge; it arrived in full" in capsys.readouterr().out
