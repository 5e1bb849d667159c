"""The certified `oidc-provider` from npm, on loopback, and a browser without a screen to sign in with."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path
from secrets import token_hex

import httpx

from rollbook.service.local.child import Child
from rollbook.service.local.ports import free_port
from support import npm
from support.environment import isolated
from support.waiting import eventually

VERSION = "9.16.1"


class Provider:
    """Use it in a `with`. Give nodes their `settings`, then call `serve` with their public addresses."""

    def __init__(self, directory, name="acme", claims_in_id_token=False):
        directory.mkdir(parents=True, exist_ok=True)
        self._directory, self._process = directory, None
        self.name, self.secret = name, token_hex(16)
        self.issuer = f"http://127.0.0.1:{free_port()}"
        self._state = {"issuer": self.issuer, "claimsInIdToken": claims_in_id_token, "accounts": {}}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        if self._process:
            self._process.kill()

    def settings(self, *admit, **more):
        """The value of `providers.NAME`."""
        own = {"issuer": self.issuer, "client_id": "rollbook", "client_secret": self.secret}
        # It gives no refresh token without this prompt.
        return own | {"parameters": {"prompt": "consent"}, "admit": list(admit)} | more

    def serve(self, *urls):
        client = {
            "client_id": "rollbook",
            "client_secret": self.secret,
            "redirect_uris": [f"{url}/sign-in/oidc/{self.name}/callback" for url in urls],
            "grant_types": ["authorization_code", "refresh_token"],
        }
        self._save(clients=[client])
        self._process = Child(
            [
                shutil.which("node"),
                Path(__file__).with_suffix(".mjs"),
                npm.installed("oidc-provider", VERSION),
                self._directory / "state",
            ],
            env=isolated(self._directory),
            cwd=self._directory,
            log_path=self._directory / "provider.log",
        )
        eventually(self._answers)
        return self

    def new_account(self, *groups, domain="example.test", **claims):
        """Returns its subject, which is also its user name."""
        name = f"person-{token_hex(4)}"
        usual = {"preferred_username": name, "email": f"{name}@{domain}", "email_verified": True}
        self.change(name, **usual | {"groups": groups} | claims)
        return name

    def change(self, account, **claims):
        self._state["accounts"].setdefault(account, {}).update(claims)
        self._save()

    def remove(self, account):
        """Returns its claims, for `change` to bring it back with."""
        claims = self._state["accounts"].pop(account)
        self._save()
        return claims

    @contextmanager
    def down(self):
        self._save(down=True)
        try:
            yield
        finally:
            self._save(down=False)

    def callback(self, browser, account, **query):
        """Go through the provider's pages with an httpx client. Returns the address that it sends back to."""
        leaving = browser.get(f"/sign-in/oidc/{self.name}", params=query)
        assert leaving.status_code == 303, leaving.text
        with httpx.Client(base_url=self.issuer, trust_env=False, verify=False) as own:
            form = own.get(leaving.headers["location"]).headers["location"]
            resume = own.post(form, data={"account": account}).headers["location"]
            return own.get(resume).headers["location"]

    def sign_in(self, browser, account, **query):
        return browser.get(self.callback(browser, account, **query))

    def _save(self, **changes):
        self._state |= changes
        (draft := self._directory / "draft").write_text(json.dumps(self._state))
        draft.replace(self._directory / "state")

    def _answers(self):
        try:
            url = f"{self.issuer}/.well-known/openid-configuration"
            return httpx.get(url, trust_env=False, verify=False).is_success
        except httpx.TransportError:
            return False
