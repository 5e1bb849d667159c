import pytest

from support.recalling import Agentlike


@pytest.fixture
def tools(client):
    return Agentlike(client)
