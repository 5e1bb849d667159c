"""Real CouchDB, Garage and Meilisearch, configured as `rollbook up` configures them."""

import os
import shutil
from contextlib import contextmanager
from unittest import mock

import click

from rollbook.service.local import programs
from rollbook.service.local.couchdb import CouchDB
from rollbook.service.local.state import open_state
from rollbook.service.local.stores import Stores
from support.environment import CACHE, OUTSIDE
from support.prerequisites import require
from support.rule_cache import compiled_rules


class FrugalCouchDB(CouchDB):
    """Many share a few cores, so each has one scheduler."""

    def prepare(self):
        command, env = super().prepare()
        return [*command, "+S", "1"], env


def require_bundled_stack():
    try:
        programs.check_platform()
    except click.ClickException:
        require(False, "there are no bundled stores for this platform")


def fetched_programs():
    require_bundled_stack()
    with mock.patch.dict(os.environ, {k: v for k, v in OUTSIDE.items() if k != "HOME"}):
        return programs.fetch(CACHE)


@contextmanager
def running_stores(directory):
    """One more set of stores, on ports of its own. Their data is deleted afterwards."""
    fetched = fetched_programs()
    compiled_rules()
    stores = Stores(directory, fetched)
    stores.couchdb = FrugalCouchDB(stores.couchdb.directory, fetched, open_state(directory / "stores.json"))
    try:
        stores.start()
        yield stores
    finally:
        for store in stores:
            store.kill()
            shutil.rmtree(store.directory / "data", ignore_errors=True)
