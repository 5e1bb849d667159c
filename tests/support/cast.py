"""One team with sessions of each visibility, and every kind of caller who might ask about it."""

from secrets import token_hex

from support.showcase import image_block, png
from support.transcripts import Transcript
from support.uploads import read, record

# Each is in the title, text, project, branch, tool and masked secret's session of that visibility alone.
MARKS = {"team": "quetzal", "metrics": "marabou", "private": "pangolin"}
SAID = "findable"

ROLES = {"viewer", "contributor", "member", "team admin"}
# Tokens of an admin of the team, with one scope each.
SCOPES = {"read token", "write token", "admin token"}
STRANGERS = {"anonymous", "unknown token"}
# Admins of another team. The second is an admin of this one too, with a token bound to the other.
OUTSIDERS = {"outsider", "bound token"}
SIGNED_IN = ROLES | SCOPES | OUTSIDERS | {"service account", "node admin"}
EVERYONE = SIGNED_IN | STRANGERS


class Cast:
    def __init__(self, node):
        self.node, self.admin = node, node.client(node.admin_token)
        self.owner = node.new_member()
        self.team, self.elsewhere = self.owner.team, node.new_team()
        self.as_owner = node.client(self.owner.token)
        self.secret = "ghp_" + token_hex(18)
        self.sessions = {visibility: self.session(visibility) for visibility in MARKS}
        scoped, bound = self.person("admin"), self.person("admin")
        self.admin.put(f"/api/v1/admin/teams/{self.elsewhere}/members/{bound}", json={"role": "admin"})
        self._grants = {
            **{role: {"user": self.person(role.removeprefix("team "))} for role in ROLES},
            **{name: {"user": scoped, "scopes": [name.removesuffix(" token")]} for name in SCOPES},
            "outsider": {"user": node.new_member(self.elsewhere, "admin").name},
            "bound token": {"user": bound, "team": self.elsewhere},
            "service account": {"user": self.service_account()},
            "node admin": {"user": self._create("users", name=self.name(), admin=True)["id"]},
        }
        self.clients = {caller: self.new_client(caller) for caller in EVERYONE}
        self.user_ids = {caller: read(self.clients[caller], "me")["origin"]["user"] for caller in SIGNED_IN}

    def new_client(self, caller):
        if caller in STRANGERS:
            return self.node.client(None if caller == "anonymous" else "rb_" + token_hex(32))
        return self.node.client(self._create("tokens", host="laptop", **self._grants[caller])["token"])

    def name(self):
        return f"n{token_hex(5)}"

    def session(self, visibility="team"):
        mark = MARKS[visibility]
        said = [{"type": "text", "text": f"{SAID} {mark} {self.secret}"}, image_block(png(1, 1))]
        transcript = Transcript(cwd=f"/work/{mark}", branch=mark).prompt(said).tool(mark, {}, "")
        record(self.as_owner, transcript.reply(mark), visibility=visibility)
        return read(self.as_owner, f"sessions/{transcript.session_id}")

    def person(self, role="member"):
        return self._create("users", name=self.name(), team=self.team, role=role)["id"]

    def newcomer(self):
        return self._create("users", name=self.name())["id"]

    def service_account(self):
        return self._create("users", name=self.name(), team=self.team, service=True)["id"]

    def token(self, user):
        return self._create("tokens", user=user, host="spare")["id"]

    def invitation(self):
        return self._create("invitations", user=self.person())["id"]

    def new_rule(self):
        name = self.name()
        return {"name": name, "pattern": f"{name}_[0-9]{{6}}", "masks": [f"{name}_123456"], "keeps": [name]}

    def rule(self):
        return self._create(f"rules?team={self.team}", **self.new_rule())["name"]

    def _create(self, kind, **body):
        response = self.admin.post(f"/api/v1/admin/{kind}", json=body)
        assert response.is_success, response.text
        return response.json()
