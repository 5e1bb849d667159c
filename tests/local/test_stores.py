import os
from pathlib import Path

import httpx
import pytest

from rollbook.service.local.server import StartError
from support.node import Node
from support.transcripts import Transcript
from support.uploads import all_entries, record


@pytest.fixture
def couchdb(stores):
    account = stores.settings["couchdb_user"], stores.settings["couchdb_password"]
    with httpx.Client(base_url=stores.couchdb.url, auth=account) as client:
        yield client


def test_couchdb_runs_with_the_settings_that_replication_needs(couchdb, stores):
    replicator = couchdb.get("/_node/_local/_config/replicator").json()
    assert (replicator["verify_ssl_certificates"], replicator["max_history"]) == ("true", "2")
    trusted = stores.couchdb.directory / replicator["ssl_trusted_certificates_file"]
    assert "BEGIN CERTIFICATE" in trusted.read_text()
    assert couchdb.get("/").json()["uuid"] in (stores.directory / "stores.json").read_text()
    assert couchdb.get("/_membership").json()["all_nodes"] == ["nonode@nohost"]


def test_meilisearch_sends_no_analytics(stores):
    assert 'telemetry:\t"Disabled"' in stores.meilisearch.log_path.read_text()


def test_meilisearch_indexes_at_a_lower_priority_than_it_searches(stores):
    threads = Path(f"/proc/{stores.meilisearch.pid}/task").iterdir()
    niceness = {
        (each / "comm").read_text().strip(): os.getpriority(os.PRIO_PROCESS, int(each.name))
        for each in threads
    }
    assert niceness["scheduler"] == niceness["indexing-thread"] >= 10
    assert niceness["meilisearch"] == os.getpriority(os.PRIO_PROCESS, 0)


def test_text_that_repeats_itself_comes_back_as_it_went(client):
    text = "".join("abcdefghijklmno"[:length] * 100 for length in range(1, 16))
    record(client, transcript := Transcript().prompt(text))
    assert [entry["text"] for entry in all_entries(client, transcript.session_id)] == [text]


def test_a_server_refuses_a_couchdb_that_garbles(couchdb, stores, tmp_path):
    setting = "/_node/_local/_config/couchdb/file_compression"
    sound = couchdb.put(setting, json="snappy").json()
    try:
        with pytest.raises(StartError, match="file_compression = deflate_1"), Node(stores, tmp_path):
            pass
    finally:
        couchdb.put(setting, json=sound)
