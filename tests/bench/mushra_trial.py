"""Measures the waits and the memory of MUSHRA trials in Chromium, beside an earlier release.

usage: python tests/bench/mushra_trial.py RELEASE SPEECH [OUTPUT_RATE]

RELEASE is a checkout of the release, which also prepares the study. SPEECH is a folder of
recordings. A trial has 12 stereo signals of 15 s at 48 kHz and 16 bits: the reference, its hidden
copy, two anchors and eight systems. Each is two talkers, and the systems add noise. Chromium limits
the link to 10 Mbit/s with a latency of 20 ms. The sound card runs at OUTPUT_RATE, or 48 kHz.

The study has no sound check, and the listener presses Start at once, so nothing can be fetched
while they read. They play the reference through as soon as they can, and then switch twice a
second.

first wait   from Start until Play is offered, and with it every signal
pauses       for how long the page said "Loading" after that
later waits  from Confirm until Play is offered, after 60 s in a trial and after the least it allows
memory       the highest resident size of the tab's process (VmHWM, so Linux only), and the highest
             part of it that is the tab's own and not the browser's code (RssAnon)
empty tab    the same two figures for that tab before it has a page, which no page can go below
server       its processor time over the whole session

Chromium is driven by its own protocol. Under Playwright, the tab would keep copies of the downloads
for the developer tools, which no listener's does.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

HERE = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(HERE / "tests"))
from support.commands import Server  # noqa: E402

RATE, SECONDS, SYSTEMS, ITEMS = 48000, 15, 8, 3
LINK = {"offline": False, "latency": 20, "downloadThroughput": 1.25e6, "uploadThroughput": 1.25e6}
FLAGS = (
    "--headless --no-sandbox --mute-audio --no-first-run --window-size=1280,860 --disable-sync "
    "--disable-background-networking --disable-component-update --disable-extensions "
    "--disable-dev-shm-usage --remote-debugging-pipe about:blank"
)
IN_THE_PAGE = """
window.AudioContext = class extends AudioContext { constructor() { super({ sampleRate: %d }); } };
window.pausedMs = 0;
const isLoading = () => /Loading/.test(document.querySelector(".players")?.textContent);
setInterval(() => { pausedMs += 20 * isLoading(); }, 20);
"""


def write_study(root, speech):
    paths, rng = sorted(speech.iterdir()), np.random.default_rng(1)
    for item in range(ITEMS):
        talkers = [soundfile.read(path) for path in paths[2 * item : 2 * item + 2]]
        voices = [np.resize(resample_poly(x, RATE, rate), SECONDS * RATE) for x, rate in talkers]
        clean = np.transpose(voices) @ [[0.4, 0.15], [0.15, 0.4]]
        versions = {"clean": clean}
        for n in range(SYSTEMS):
            versions[f"s{n}"] = clean + rng.normal(0, clean.std() / 2 ** (n + 2), clean.shape)
        for name, samples in versions.items():
            (root / name).mkdir(exist_ok=True)
            soundfile.write(root / name / f"item{item}.wav", samples, RATE)
    (root / "study").mkdir()
    (root / "study/study.toml").write_text(
        f'method = "mushra"\nsystems = {[f"../s{n}" for n in range(SYSTEMS)]}\n'
        'reference = "../clean"\npractice_trials = 0\n'
    )
    return root / "study"


@contextmanager
def new_tab(output_rate):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium reads commands from the file descriptor 3, and replies on 4.
        command = f"exec chromium --user-data-dir={profile} {FLAGS} 3<&0 4>&1 >/dev/null"
        with subprocess.Popen(command, shell=True, **pipes) as browser:
            yield Tab(browser, output_rate)


class Tab:
    def __init__(self, browser, output_rate):
        self.browser, self.session, self.peak_mb, self.own_mb = browser, {}, 0, 0
        while not (
            pages := self.send("Target.getTargets", filter=[{"type": "page"}])["targetInfos"]
        ):
            time.sleep(0.1)
        self.session = self.send(
            "Target.attachToTarget", targetId=pages[0]["targetId"], flatten=True
        )
        self.send("Page.enable")
        self.send("Page.addScriptToEvaluateOnNewDocument", source=IN_THE_PAGE % output_rate)
        self.send("Network.enable", maxTotalBufferSize=1, maxResourceBufferSize=1)
        self.send("Network.emulateNetworkConditions", **LINK)

    def send(self, method, **params):
        session = {} if method.startswith("SystemInfo") else self.session
        self.browser.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params} | session).encode() + b"\0"
        )
        self.browser.stdin.flush()
        while True:  # Events come between the replies.
            message = json.loads(
                b"".join(iter(lambda: self.browser.stdout.read(1).strip(b"\0"), b""))
            )
            if "id" in message:
                return message.get("result", {})  # There is none while the page changes.

    def evaluate(self, script):
        reply = self.send("Runtime.evaluate", expression=script, userGesture=True)
        return reply.get("result", {}).get("value")

    def wait_for(self, script):
        while not self.evaluate(script):
            time.sleep(0.1)

    def press(self, key, code):
        for kind in ("rawKeyDown", "keyUp"):
            self.send("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def megabytes(self, field):
        found = self.send("SystemInfo.getProcessInfo")["processInfo"]
        renderers = (Path(f"/proc/{each['id']}") for each in found if each["type"] == "renderer")
        # Chromium's own toolbar has a renderer too, which is larger than an empty tab's.
        tabs = (each for each in renderers if b"webui" not in (each / "cmdline").read_bytes())
        statuses = ((each / "status").read_text() for each in tabs)
        return max(int(re.search(rf"{field}:\s+(\d+)", each)[1]) for each in statuses) / 1024

    def rest(self, seconds):
        time.sleep(seconds)
        # Chromium resets the kernel's record of the peak now and then, so it is read often.
        self.peak_mb = max(self.peak_mb, self.megabytes("VmHWM"))
        self.own_mb = max(self.own_mb, self.megabytes("RssAnon"))

    def wait_after(self, button, trial):
        started = time.perf_counter()
        self.evaluate(f"document.getElementById('{button}').click()")
        self.wait_for(
            f"""document.querySelector("#heading")?.textContent.includes("{trial} of")
            && /Play/.test(document.querySelector("#stage .players")?.textContent)"""
        )
        self.evaluate("pausedMs = 0")
        return time.perf_counter() - started

    def rate(self, seconds, reference_s):
        started = time.perf_counter()
        self.press("r", ord("R"))
        self.rest(reference_s)
        is_unfinished = "document.getElementById('confirm').disabled"
        while time.perf_counter() - started < seconds or self.evaluate(is_unfinished):
            for key in "abcdefghijk":
                self.press(key, ord(key.upper()))
                self.press("End", 35)
                self.rest(0.5)
        return self.evaluate("pausedMs") / 1000


def processor_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure(checkout, study, output_rate):
    folders = (checkout / each for each in ("", "analysis", "enhancers", "templates", "data"))
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    with Server(study, env=environment, cwd=study) as server, new_tab(output_rate) as tab:
        tab.rest(1)
        empty = {"empty tab, MB": tab.peak_mb, "empty, its own part, MB": tab.own_mb}
        tab.send("Page.navigate", url=server.address + "/")
        tab.wait_for("document.getElementById('start')?.disabled === false")
        tab.evaluate("document.querySelector('[type=checkbox]').click()")
        used_s = processor_s(server.process.pid)
        found = {"first wait, s": tab.wait_after("start", 1)}
        found["pauses, s"] = tab.rate(60, SECONDS)
        found["wait after 60 s, s"] = tab.wait_after("confirm", 2)
        tab.rate(0, 1)
        found["wait after the least, s"] = tab.wait_after("confirm", 3)
        tab.rate(0, 1)
        return found | {
            "memory, MB": tab.peak_mb,
            "its own part, MB": tab.own_mb,
            **empty,
            "server, s": processor_s(server.process.pid) - used_s,
        }


if __name__ == "__main__":
    release, speech = (Path(each).resolve() for each in sys.argv[1:3])
    output_rate = int(sys.argv[3]) if sys.argv[3:] else RATE
    with tempfile.TemporaryDirectory() as folder:
        study = write_study(Path(folder), speech)
        before, after = (measure(code, study, output_rate) for code in (release, HERE))
    print(f"{'':26}{'release':>9}{'now':>9}{'ratio':>7}")
    for name, old in before.items():
        print(f"{name:26}{old:9.1f}{after[name]:9.1f}{after[name] / old if old else np.nan:7.2f}")
