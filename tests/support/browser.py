"""Opens a page in Chromium."""

import json
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path
from typing import Any

import pytest

HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>&amp;\"'\u2028${1}`{}"

# Added to the end of a page. It counts the pixels of each plot that have a colour, as axes don't.
PROBE = """<script>
const coloured = ({ canvas, ctx, chartArea: { left, top, width, height } }) => {
  const rgba = ctx.getImageData(left, top, width, height).data;
  return rgba.filter((red, i) => i % 4 === 0 && Math.abs(red - rgba[i + 2]) > 40).length;
};
const seen = {
  title: document.title,
  text: document.querySelector("main").textContent,
  tags: [...document.querySelectorAll("main *")].map((element) => element.localName),
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  charts: Object.values(Chart.instances).map((chart) => ({
    label: chart.canvas.getAttribute("aria-label"),
    coloured: coloured(chart),
    series: chart.data.datasets.map((set) => set.data),
  })),
};
document.body.replaceChildren(Object.assign(document.createElement("pre"), {
  textContent: JSON.stringify(seen),
}));
</script>"""


def browse(page: str = "r.html", width: int = 1200) -> dict[str, Any]:
    """What a browser shows. Every chart must be drawn, and the console stay silent."""
    chromium = shutil.which("chromium") or pytest.skip("there is no chromium")
    probed = Path("probed.html").resolve()
    probed.write_bytes(Path(page).read_bytes() + PROBE.encode())
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags += ["--enable-logging=stderr", f"--user-data-dir={probed.parent / 'browser'}"]
    flags += [f"--window-size={width},900", "--dump-dom"]
    # It hangs with the ASan that is preloaded for the Python package.
    command = ["env", "-u", "LD_PRELOAD", chromium, *flags, probed.as_uri()]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []
    seen = json.loads(unescape(re.findall(r"<pre>(.*)</pre>", done.stdout, re.S)[0]))
    assert not {"img", "script"} & set(seen["tags"])
    assert seen["overflow"] == 0
    assert not re.search(r"NaN|undefined|∞|\[object", seen["text"])
    assert all(chart["coloured"] > 20 for chart in seen["charts"])
    seen["charts"] = {chart["label"]: chart["series"] for chart in seen["charts"]}
    return seen
