"""`rollbook doctor`."""

import click

from rollbook.service.client import terminal


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def doctor(as_json: bool) -> None:
    """Drive a made-up session through hook, store and search, then erase it.

    Names the part that fails, and the fix. It reads none of your own sessions.
    """
    from rollbook.service.client.checkup import Finding, examine

    findings: list[Finding] = []
    for finding in examine():
        findings.append(finding)
        if not as_json:
            verdict = click.style("ok    ", fg="green") if finding.ok else click.style("FAILED", fg="red")
            terminal.write(f"{verdict}  {finding.part:<9}{terminal.one_line(finding.detail)}")
    failed = [finding.part for finding in findings if not finding.ok]
    if as_json:
        terminal.write_json({"ok": not failed, "checks": findings})
    if failed:
        raise click.ClickException(f"Not working: {', '.join(failed)}.")
