from support.recalling import REMOTE, edit, flaky_fix
from support.repositories import git, repository
from support.rollouts import Rollout
from support.transcripts import Transcript
from support.uploads import read, record


def prompts(answer):
    return [change["prompt"]["text"] for each in answer["sessions"] for change in each["changes"]]


def test_it_finds_a_files_changes_across_people_agents_worktrees_and_clones(node, new_host):
    ana = new_host()
    ben = new_host(node.new_member(ana.member.team, host="desk"))
    clone = repository(ana.home / "shop", REMOTE)
    git(clone, "worktree", "add", "-b", "vat", tree := ana.home / "vat")
    elsewhere = repository(ben.home / "work" / "store", "https://git.example/Acme/shop")
    (elsewhere / "src").mkdir()
    unrelated = repository(ben.home / "blog", "git@git.example:acme/blog.git")
    first = edit(Transcript(cwd=str(clone)).prompt("Add totals."), "src/cart.py")
    edit(first.prompt("Now the docs."), "README.md")
    edit(first.prompt("Try again."), "src/cart.py", failed=True).write(ana.claude_dir)
    edit(Transcript(cwd=str(tree), start=first.now).prompt("Add VAT."), "src/cart.py").write(ana.claude_dir)
    edit(Transcript(cwd=str(unrelated)).prompt("Not this."), "src/cart.py").write(ben.claude_dir)
    patch = "*** Begin Patch\n*** Update File: cart.py\n@@\n-a\n+b\n*** End Patch"
    codex = Rollout(str(elsewhere / "src"), start=first.wait(60).now).begin().prompt("Round once.")
    codex.tool("apply_patch", {"input": patch}, "Success.").reply("Done.").end().write(ben.codex_dir)
    ana.run("backfill")
    ben.run("backfill", "--wait")

    expected = ["Round once.", "Add VAT.", "Add totals."]
    assert prompts(ana.json("blame", "src/cart.py", cwd=tree)) == expected
    assert prompts(ben.json("blame", "cart.py", cwd=elsewhere / "src")) == expected
    assert prompts(ben.json("blame", "src", "--project", "acme/shop")) == expected
    assert prompts(ben.json("blame", "src/cart.py", "--project", "shop", cwd=elsewhere / "src")) == expected
    shown = ana.on_terminal("blame", clone / "src/cart.py")
    assert f"{ben.member.name}@desk" in shown and all(text in shown for text in expected)
    assert (
        "No recorded session has edited src/new.py"
        in ana.run("blame", "src/new.py", cwd=clone).stderr.decode()
    )


def test_a_subagents_edit_goes_to_the_persons_prompt_and_a_fork_repeats_nothing(client):
    fix = flaky_fix().prompt("Tidy up.")
    helper = edit(fix.subagent().prompt("A brief."), ".claude/worktrees/a1/src/upload.py")
    fork = edit(fix.wait(30).fork().prompt("Another way."), "src/upload.py")
    record(client, fix, helper, fork)

    answer = read(client, "blame", path="src/upload.py")

    assert prompts(answer) == ["Another way.", "Tidy up.", "test_upload is flaky on CI. Find out why."]
    assert [[made["name"] for made in each["commits"]] for each in answer["sessions"]] == [[], ["4f2a9c1"]]


def test_a_file_of_the_same_name_in_another_folder_is_another_file(client):
    record(client, edit(Transcript().prompt("Docs."), "docs/README.md"), setting={"remote": REMOTE})

    assert prompts(read(client, "blame", path="README.md")) == []
    assert prompts(read(client, "blame", path="./docs//README.md")) == ["Docs."]
