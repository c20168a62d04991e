"""Renders pull requests with GitHub's own Markdown parser."""

import re

from cmarkgfm import github_flavored_markdown_to_html

from compile_fix.records import ApiChange, BreakCause, Environment, Recipe, Review, Source, Task, Verdict, VersionChange
from tests.support.github.action import create_run_event

WORD_JOINER = "\u2060"
CHANGES = (
    ApiChange(change="`parse<T>(a | b)` returns Result<T> | null", source="@acme/tick_er/__init__.py"),
    ApiChange(change="``a`b`` is now `@timed`; ask @octocat, see #1", source="index.d.ts"),
    ApiChange(change="A lone ` and\n*two* lines\\", source=""),
)


def render_upgrade(bot):
    upgrades = (
        VersionChange(name="_left_pad_", old="1.*", new=">=2,<3", file="package.json"),
        VersionChange(name="@acme/ticker", old="^1.0.0 || ^2.0.0", new="^3.0.0", file="package.json"),
    )
    task = Task(
        source=Source(repository="widget"), recipe=Recipe(environment=Environment(kind="image")), upgrades=upgrades
    )
    review = Review(accepted=True, reason="Right.", api_changes=CHANGES, behavior_to_check="`a|b` in <T>, @octocat.")
    run = bot.push_failing_commit()
    bot.store_verified_repair(
        run["head_sha"],
        explanation="Ticker 3 renamed `pause`.",
        task=task,
        break_cause=BreakCause.DEPENDENCY_UPGRADE,
        verdict=Verdict(compiles=True, review=review),
    )
    bot.run_publish_mode(create_run_event(run))
    [pull] = bot.github.bot_pulls
    assert not re.search(r"@\w|#\d", pull["title"] + pull["body"])
    html = github_flavored_markdown_to_html(pull["body"]).replace(WORD_JOINER, "")
    return pull["title"].replace(WORD_JOINER, ""), html


def test_an_upgrade_renders_with_its_api_changes_and_the_behavior_to_check(bot):
    title, html = render_upgrade(bot)
    rows = re.findall(r"<tr>\n<td>(.*)</td>\n<td>(.*)</td>\n</tr>", html)
    assert title == "Migrate to @acme/ticker 3.0.0"
    assert rows[:3] == [
        ("<code>parse&lt;T&gt;(a | b)</code> returns Result&lt;T&gt; | null", "<code>@acme/tick_er/__init__.py</code>"),
        ("<code>a`b</code> is now <code>@timed</code>; ask @octocat, see #1", "<code>index.d.ts</code>"),
        ("A lone ` and *two* lines\\", "Not confirmed by a file of the dependency"),
    ]
    assert dict(rows)["Upgrades"] == (
        "<code>_left_pad_</code> from 1.* to &gt;=2,&lt;3. <code>@acme/ticker</code> from ^1.0.0 || ^2.0.0 to ^3.0.0. "
        "To check: <code>a|b</code> in &lt;T&gt;, @octocat."
    )
