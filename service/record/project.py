"""Names a project so that every clone and worktree of a repository gets the same name."""

import re

from rollbook.service.record.upload import Setting

_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d*)?/(?P<path>.+)", re.IGNORECASE)
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[^/:@\\]{2,}):(?!//)(?P<path>.+)")
_AGENT_WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/.*")


def normalise_remote(remote: str) -> str:
    """`host/owner/repo` with no scheme, credentials or port; empty for a remote on the local disk."""
    match = _URL.fullmatch(remote.strip()) or _SCP.fullmatch(remote.strip())
    if not match:
        return ""
    path = match["path"].partition("?")[0].strip("/").lower().removesuffix(".git")
    return f"{match['host'].lower()}/{path}"


def project_name(remote: str, directory: str) -> str:
    checkout = _AGENT_WORKTREE.sub("", directory.replace("\\", "/")).rstrip("/")
    return normalise_remote(remote) or checkout.rpartition("/")[2] or directory


def is_same_project(wanted: str, project: str) -> bool:
    """Either may be a bare name: a person's shorthand, or that of a checkout whose remote is unknown."""
    wanted, project = (normalise_remote(wanted) or wanted.strip()).casefold(), project.casefold()
    return f"/{project}".endswith(f"/{wanted}") or project == wanted.rpartition("/")[2]


def setting_of(project: str) -> Setting:
    """One that gives this name. It may be given as a remote's URL."""
    remote = normalise_remote(project) or normalise_remote(f"https://{project}")
    return Setting(remote=f"https://{remote}") if remote else Setting(root=project)
