"""`rollbook import`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from rollbook.service.client import terminal
from rollbook.service.client.agents.reading import printable
from rollbook.service.client.commands.export import naming_files
from rollbook.service.client.commands.options import visibility_option
from rollbook.service.record.phrases import counted
from rollbook.service.record.upload import Visibility
from rollbook.service.record.values import object_in

if TYPE_CHECKING:
    from rollbook.service.client.bundles.restore import Imported

_ARCHIVES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".tar.zst", ".7z")


@click.command("import")
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--team", metavar="TEAM", help="Instead of the one that the sharing rules name.")
@visibility_option
@click.option("--project", metavar="NAME", help="The project of new sessions, such as github.com/acme/shop.")
@click.option("--host", metavar="NAME", help="The machine that they ran on, where PATH does not say.")
@click.option(
    "--erasures",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="With a Rollbook bundle, a newer log of erasures, which is applied first.",
)
@click.option("--no-admins", is_flag=True, help="Do not take over a bundle's node admins and passwords.")
@click.option("--dry-run", is_flag=True, help="Only read and verify PATH. This needs no server.")
@click.option("--json", "as_json", is_flag=True, help="Print the outcome as JSON.")
def import_(
    path: Path,
    erasures: Path | None,
    no_admins: bool,
    dry_run: bool,
    as_json: bool,
    team: str | None = None,
    visibility: Visibility | None = None,
    project: str | None = None,
    host: str | None = None,
) -> None:
    """Import a RimZ home or workspace, a Claude Transcripts bundle, or a folder of transcripts, as yours.

    A node admin can also import a Rollbook bundle or a log of erasures. Every checksum is verified before
    anything is written. It can be repeated: nothing is stored twice.
    """
    from rollbook.service.client.bundles.bundle import MANIFEST, UNFINISHED
    from rollbook.service.client.imports import foreign

    with naming_files(path):
        is_ours = any((path / name).exists() for name in (MANIFEST, UNFINISHED))
        found = None if is_ours else foreign.recognised(path)
    if found is None:
        if is_ours and (team or visibility or project or host):
            raise click.UsageError("A Rollbook bundle names its own teams, projects, hosts and visibility.")
        _restore(path, erasures, no_admins, dry_run, as_json)
        return
    if erasures or no_admins:
        raise click.UsageError("--erasures and --no-admins go with a Rollbook bundle.")
    project, host = project and printable(project).strip()[:1024], host and printable(host).strip()[:256]
    outcome = foreign.run(
        found, team=team, visibility=visibility, project=project, host=host, dry_run=dry_run
    )
    foreign.report(outcome, as_json=as_json)


def _restore(path: Path, erasures: Path | None, no_admins: bool, dry_run: bool, as_json: bool) -> None:
    from rollbook.service.client.bundles import restore, summed
    from rollbook.service.client.bundles.bundle import MANIFEST, UNFINISHED, Bundle
    from rollbook.service.client.bundles.calls import Calls
    from rollbook.service.client.bundles.log import Log
    from rollbook.service.client.imports.foreign import LINES

    with naming_files(path):
        bundle = Bundle(path.parent if path.name == MANIFEST else path)
        manifest, sources = None, []
        if not bundle.root.is_dir():
            if path.is_file() and path.name.lower().endswith(_ARCHIVES):
                raise click.ClickException(f"{path} is an archive. Unpack it, and give the directory.")
            if path.name.endswith(LINES) and object_in(path.read_bytes()).get("format") != Log.format:
                raise click.ClickException(
                    f"{path} is no transcript, or lacks the name that its agent gave it. "
                    "For a RimZ log, give its folder."
                )
            if erasures and path.exists():
                raise click.UsageError("--erasures goes with a bundle's directory.")
            erasures = path
        elif manifest := bundle.finished():
            sources = restore.verified(bundle, manifest)
            if (bundle.root / UNFINISHED).exists():
                terminal.note("The bundle's last export did not finish. Only the increments before it count.")
        elif (bundle.root / UNFINISHED).exists():
            raise click.ClickException(f"The export to {path} did not finish. Run that export again.")
        else:
            raise click.ClickException(
                f"{path} is not a bundle: it has no {MANIFEST}. Nor does it hold transcripts, "
                "under the names that their agents gave them, or a RimZ log."
            )
        log = None
        if erasures:
            log = summed.read(erasures, Log)
            sources += restore.sources_of(erasures, log, manifest)
        facts = {
            "sessions": manifest.count_sessions() if manifest else 0,
            "identity": bool(manifest and manifest.has_identity),
            "bundle_at": manifest.at.isoformat() if manifest else None,
            "erasures_at": log.at.isoformat() if log else None,
        }
        found = []
        if manifest:
            sessions = counted(manifest.count_sessions(), "session")
            sessions += ", with users and admins" if manifest.has_identity else ""
            found.append(f"The bundle is sound: {sessions}, as of {terminal.local_time(manifest.at)}.")
        if log:
            records = counted(log.count(), "record")
            found.append(f"The log of erasures is sound: {records}, as of {terminal.local_time(log.at)}.")
        if dry_run:
            terminal.write_json(facts) if as_json else terminal.write(*found)
            return
        if manifest and manifest.has_identity and not log:
            found.append("Without --erasures, what was erased or revoked since then can come back.")
        terminal.note("\n".join(found))
        done = restore.Restore(Calls(), log, with_admins=not no_admins).run(sources, manifest)
    if as_json:
        terminal.write_json(facts | msgspec.to_builtins(done))
    else:
        _print(done, with_identity=bool(manifest and manifest.has_identity))
    if done.refused:
        raise click.ClickException(
            f"The rest is imported, but the node refused {counted(done.refused, 'record')}:\n"
            + "\n".join(map(terminal.one_line, done.refusals))
        )


def _print(done: "Imported", *, with_identity: bool) -> None:
    lines = [
        f"Stored {counted(done.stored, 'document')}. Skipped {done.skipped:,} that were there or erased."
    ]
    if done.revised:
        lines.append(f"Masked, redacted or read anew on the way in: {counted(done.revised, 'document')}.")
    lines += [f"Created the team {team}, with you as its admin." for team in done.created_teams]
    if with_identity:
        lines.append(f"This node's admins: {', '.join(done.admins)}.")
    if name := done.renamed_to:
        lines.append(
            f"A restored user has your name, so you are now {name}. Once another admin is signed in, run:"
        )
        lines.append(f"  rollbook admin user disable {shlex.quote(name)}")
    if done.search_error:
        lines.append(f"Search will catch up later. {done.search_error}")
    terminal.write(*map(terminal.plain, lines))
