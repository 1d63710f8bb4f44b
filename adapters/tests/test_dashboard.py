"""What a real pool does, as the dashboard shows it in a real browser."""

import html
import os
import re
import subprocess

import programs
from sidecar import PATIENCE, favour

pytestmark = programs.needs("chromium")


def shown(address, profile):
    """Return the text of a page, once its requests have been answered."""
    flags = ["--headless", "--disable-gpu", "--disable-background-networking"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    flags += [f"--user-data-dir={profile}", "--virtual-time-budget=1000", "--dump-dom"]
    done = subprocess.run(
        ["chromium", *flags, address],
        capture_output=True,
        text=True,
        timeout=3 * PATIENCE,
        check=True,
    )
    return html.unescape(re.sub(r"<[^>]*>", "", done.stdout))


async def test_a_pools_outage_is_followed_to_the_page(model, sidecar, client, tmp_path):
    favour(client, "bo", ["ada"])
    model.replies["bo"] = [503]
    ask = programs.autogen_pool(model, client=client, judge=lambda _: False, **programs.CELL)
    await ask("Do it")
    assert client.flush(PATIENCE)
    [decision] = client.list_decisions(agent="bo", verdict="outage")

    page = shown(
        f"{sidecar.url}/#/decision?namespace={client.namespace}&id={decision.id}", tmp_path
    )

    assert "bo was chosen but down, and ada stood in" in page
    assert "Outage" in page
    assert "Handed to" not in page
