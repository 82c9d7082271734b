"""Mockito, which attaches to its own VM and retransforms classes, `Object` among them."""

from pathlib import Path

from benches import cache, maven
from support import engines

JARS = {
    "org.mockito:mockito-core:5.24.0": "97a1f835ad84075255aa37809e4379eff541273c02c6201cbad49bd5950932cd",
    "net.bytebuddy:byte-buddy:1.17.7": "3575dcb8a98faf943d3c1595c47a16047c4fce8a83ebbb26262f1a2f67546357",
    "net.bytebuddy:byte-buddy-agent:1.17.7": "a9ba887dca252ad61b7d5153294f34e6f3bdf4b2736b04373d13615a695fc0ff",
    "org.objenesis:objenesis:3.3": "02dfd0b0439a5591e35b708ed2f5474eb0948f53abf74637e959b8e4ef69bfeb",
}
SOURCE = Path(__file__).with_name("mocked") / "MockitoInline.java"


def test_mocks_need_no_flag():
    jars = [maven.jar(*pinned) for pinned in JARS.items()]
    outcome = engines.tierup("-cp", engines.join([cache.classes([SOURCE], jars), *jars]), "MockitoInline")
    assert (outcome.status, outcome.stdout) == (0, SOURCE.with_suffix(".out").read_text()), outcome.stderr
