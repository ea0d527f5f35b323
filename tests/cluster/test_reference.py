"""The generated pages and lists are as the program would write them now."""

import re

import pytest
from compare.reference import ROOT, pages
from kit.client import ServerError
from kit.cluster import Cluster

pytestmark = pytest.mark.modern


@pytest.fixture(scope="module")
def node():
    with Cluster(keeper=False) as cluster:
        yield cluster.nodes[0]


def test_the_references_are_up_to_date(node):
    stale = [path.name for path, text in pages(node).items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run ./dev reference"


def test_a_missing_function_is_refused_by_name_and_a_misspelt_one_gets_a_suggestion(node):
    listed = (ROOT / "compute/functions/missing.inc").read_text().partition("\n")[2]
    missing = set(re.findall(r"\w+", listed))
    assert not missing & set(node.query("SELECT name FROM system.functions").split()), "run ./dev compare"
    for call, message in (("h3ToParent(1, 2)", "h3ToParent is not implemented"),
                          ("lttb(3)(1, 2)", "lttb is not implemented"),
                          ("arrayMapp(1)", "Maybe you meant arrayMap"),
                          ("quantilExact(0.5)(1)", "Maybe you meant quantileExact")):
        with pytest.raises(ServerError, match=message):
            node.query(f"SELECT {call}")
