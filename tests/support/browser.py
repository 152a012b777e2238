"""Opening a page in headless Chromium."""

import html
import json
import re
import shutil
import subprocess

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

_LISTEN = """<script>
const problems = [];
addEventListener("error", (event) => problems.push(event.message));
addEventListener("securitypolicyviolation", (event) => problems.push(event.blockedURI));
</script>"""
_PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
let answer;
try { answer = (() => { %s })(); } catch (error) { problems.push(String(error)); }
document.title = JSON.stringify({ answer, problems });
</script>"""


def evaluate(page, script):
    """What a function body returns on the loaded page. An error or a fetch fails the test."""
    probe = page.with_name("probe.html")
    text = page.read_text().replace("<head>", "<head>" + _LISTEN, 1)
    probe.write_text(text.replace("</body>", _PROBE % script + "</body>"))
    command = [
        *(CHROMIUM, "--headless", "--no-sandbox", "--disable-gpu", "--window-size=1280,900"),
        *("--disable-background-networking", f"--user-data-dir={page.parent / 'chromium'}"),
        *("--dump-dom", probe.as_uri()),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    result = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert result["problems"] == []
    return result["answer"]
