"""An address whose scheme is not the hub's."""

import pytest

from agentpost import HubUnreachable, Mailbox


def test_https_to_a_plain_hub_names_the_cause(hub):
    ann = hub.agent("ann")
    with pytest.raises(HubUnreachable, match=r"does not speak TLS.*begins with http://"):
        Mailbox(ann.name, root=hub.url.replace("http:", "https:"), token=ann.token).claim_next()
