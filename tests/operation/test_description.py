"""Schemathesis holds every route against the API's own description. LONG_FUZZ=1 adds every boundary value."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from rollbook.service.masking.rule import assemble
from support.node import Node
from support.transcripts import Transcript
from support.uploads import record, settle

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# These can end the run's token, its user or the session that it reads.
LAST = ("erase_session", "revoke_own_token", "revoke_token", "revoke_device_token", "change_user")


@pytest.fixture(scope="module")
def node(stores, tmp_path_factory):
    with Node(stores, tmp_path_factory.mktemp("described")) as node:
        yield node


def fuzz(node, directory, token, *options, **values):
    # Had an earlier run taken the token's rights, this one would see nothing but refusals.
    assert node.client(token).get("/api/v1/admin/users").is_success
    settings = {"parameters": {f"path.{name}": value for name, value in values.items()}}
    (directory / "schemathesis.toml").write_text(tomlkit.dumps(settings))
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{node.url}/api/openapi.json", "--header", f"Authorization: Bearer {token}"),
            *("--checks", CHECKS, "--seed", "1", "--generation-database", "none", "--no-shrink"),
            *("--suppress-health-check", "all", "--warnings", "off", "--request-timeout", "60"),
            *options,
        ],
        cwd=directory,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.timeout(900)
def test_no_request_gets_a_5xx_or_an_answer_that_is_not_described(node, tmp_path):
    admin, member = node.client(node.admin_token), node.new_member("default")
    transcript = Transcript().prompt(f"use {assemble('ghp_<a36>')}").tool("Read", {}, "text").reply("done")
    record(admin, transcript)
    settle(admin)
    real = {"ref": transcript.session_id, "team": "default", "user": member.name}
    # A stream has no end to wait for.
    others = ("--exclude-operation-id-regex", f"^({'|'.join(LAST)}|follow_changes|follow_chat)$")

    if os.environ.get("LONG_FUZZ"):
        fuzz(node, tmp_path, node.admin_token, "--phases", "coverage", *others, **real)
    fuzz(node, tmp_path, node.admin_token, "--phases", "fuzzing", "-n", "8", *others)
    spare = [admin.post("/api/v1/admin/tokens", json={"user": "admin", "host": "spare"}) for _ in LAST]
    for operation, issued in zip(LAST, spare, strict=True):
        only = ("--phases", "coverage,fuzzing", "-n", "8", "--include-operation-id", operation)
        fuzz(node, tmp_path, issued.json()["token"], *only, **real)
