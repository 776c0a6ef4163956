"""Every feature as a command, as a Python call and as a page, on a small input and a large one.

python tests/bench/every_interface.py [--seed N] [--keep FOLDER] [NAME ...]

The large input is ten times a usual study. Both are synthetic, and are drawn afresh unless a seed
is given. A NAME runs the rows that start with it. --keep saves the inputs for the next run.

A command is a whole process with its workers, and a server is stopped once it is ready. A call or a
page is timed in an interpreter that has done the same once before, on studies that are put back as
they were. So the gap between a command and its call is what starting up costs.
"""

import argparse
import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, chdir
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

SIZES = {"small": (4, 4), "large": (160, 200)}  # items of about 3 s, and listeners
SNRS_DB, MOST_TRIALS = {"air": 3, "old": 10, "new": 20}, 48
PAIR, SYSTEMS = "--air ../air --bone ../bone", "../air ../old ../new --reference ../clean"
NAMES = (
    "pair, systems, clean = ('../air', '../bone'), ['../air', '../old', '../new'], '../clean'\n"
    "from mos_app import *; import mos_app"
)
READ = "[soundfile.read(each) for each in pathlib.Path('..').glob('*/*.wav')]"
# One process that reads each file of a folder, and writes what some code has made of it.
LOOP = """
import pathlib, tempfile, numpy as np, soundfile
noise, out = soundfile.read('../noise.flac')[0], tempfile.TemporaryDirectory()
for path in pathlib.Path('../{}').glob('*.wav'):
    x, rate = soundfile.read(path)
    {}
    for name, y in made.items():
        soundfile.write(pathlib.Path(out.name, name + path.name), y, rate, 'FLOAT')
""".format
MIXING = (
    "n = noise[np.random.randint(len(noise) - len(x)) :][: len(x)]; "
    "made = dict(clean=x, air=x + n * x.std() / n.std() * 10 ** (-5 / 20))"
)
SUBTRACTING = (
    "from scipy.signal import istft, stft; s = stft(x, nperseg=512, noverlap=384)[2]; "
    "p = abs(s) ** 2; gain = np.maximum(1 - p[:, :25].mean(1, keepdims=True) / p, 0.01) ** 0.5; "
    "made = dict(out=istft(gain * s, noverlap=384)[1][: len(x)])"
)
BASELINES = {
    "Python with numpy": "import numpy",
    "and pandas and scipy.signal": "import pandas, scipy.signal",
    "reading all the audio": f"import pathlib, soundfile; {READ}",
    "a loop that mixes at an SNR": LOOP("clean", MIXING),
    "a loop of spectral subtraction": LOOP("air", SUBTRACTING),
}
# Each row has a command, a Python call and a visit to a page, or "" where there is none. A visit is
# written "who: what", and runs in a study with ratings.
FEATURES = {
    "help": ("--help", "", ""),
    "demo": ("demo out --port 0", "demo('out').app()", ""),
    "mix": (
        "mix --clean ../clean --noise ../noise.flac --snr 5 --simulate-bone --out out",
        "mix(clean, '../noise.flac', 5, simulate_bone=True, out='out')",
        "",
    ),
    "mix-noise-alone": (
        "mix --clean ../clean --noise ../noise.flac --snr 5 --out out",
        "mix(clean, '../noise.flac', 5, out='out')",
        "",
    ),
    "train": (
        "train --air ../clean --bone ../bone --method splice --components 8 --out out",
        "train(clean, '../bone', method='splice', components=8, out='out')",
        "",
    ),
    "enhance": (
        f"enhance {PAIR} --method fusion --out out",
        "enhance(*pair, methods='fusion', out='out')",
        "",
    ),
    "enhance-air-alone": (
        "enhance --air ../air --method spectral-subtraction --out out",
        "enhance('../air', methods='spectral-subtraction', out='out')",
        "",
    ),
    "detect": (f"detect {PAIR} --out out", "detect(*pair, out='out')", ""),
    "figure": (
        f"figure item1 ../new {PAIR} --out out.png",
        "figure('item1', ['../new'], air='../air', bone='../bone', out='out.png')",
        "",
    ),
    "score": (f"score {SYSTEMS} --out out.csv", "score(systems, clean, out='out.csv')", ""),
    "plan": ("plan --difference 0.3", "plan(difference=0.3)", ""),
    "plan-study": (
        "plan fresh --listeners {listeners}",
        "Study.open('fresh').plan(listeners={listeners})",
        "lab: get('design')",
    ),
    "init": (f"init out {SYSTEMS}", "Study.create('out', systems, clean)", "lab: get('audio')"),
    "rehearse": (
        "rehearse fresh --listeners {listeners} --out out",
        "Study.open('fresh').rehearse('out', {listeners})",
        "",
    ),
    "serve": ("serve fresh --port 0", "Study.open('fresh').app()", ""),
    "serve-again": ("serve rated --port 0", "Study.open('rated').app()", ""),
    "lab": ("lab . --port 0", "Lab('.').close()", "lab: get('/lab/')"),
    "invite": (
        "invite invited --count {listeners}",
        "Study.open('invited').invite({listeners})",
        "",
    ),
    "amend": ("amend changed --why test", "Study.open('changed').amend('test')", ""),
    "spelling": ("spelling typed", "Study.open('typed').review_spelling()", ""),
    "backup": (
        "backup rated --out out",
        "Study.open('rated').backup('out')",
        "lab: post('backups')",
    ),
    "restore": ("restore ../backup --to out", "Study.restore_backup('../backup', 'out')", ""),
    "erase": ("erase rated L001 --yes", "Study.open('rated').erase('L001')", ""),
    "report": ("report rated --out out", "report('rated', out='out')", "lab: post('report')"),
    "report-file": ("report ../ratings.csv --out out", "report('../ratings.csv', out='out')", ""),
    "samples": (f"samples {SYSTEMS} --out out", "samples(systems, clean, out='out')", ""),
    "export": (
        "export rated --out out",
        "Study.open('rated').export('out')",
        "lab: post('export')",
    ),
    "listener-welcome": ("", "", "listener: get('/')"),
    "listener-join": ("", "", "listener: running.listener()"),
    "listener-trial": ("", "", "listener: answer(running, joined, joined.step())"),
    **{
        f"experimenter-{page or 'overview'}": ("", "", f"experimenter: get('/experimenter/{page}')")
        for page in ("", "scores", "payment", "listen", "spectrogram-1.png", "ratings.csv")
    },
    **{f"lab-{page}": ("", "", f"lab: get('{page}')") for page in ("run", "report", "manage")},
}


def make_inputs(root, items, listeners, seed):
    """Write the audio, and in `kept` the studies, with simulated ratings."""
    import numpy as np
    from scipy.signal import resample_poly

    from mos_app import Study
    from mos_enhancers import simulate_bone
    from support.audio import RATE, noisy, speech, write
    from support.studies import Running, edit

    random, words = np.random.default_rng(seed), ["red", "bread", "read", "ship", "sheep", "shep"]
    for item in range(items):
        said = speech(random.integers(1, 9), random.choice(["female", "male"]))
        clean = np.pad(resample_poly(said, random.integers(80, 120), 100), RATE // 4) / 2
        signals = {name: noisy(clean, snr, random) for name, snr in SNRS_DB.items()}
        signals |= {"clean": clean, "bone": simulate_bone(clean, RATE, seed=item)}
        for name, samples in signals.items():
            write(root / name / f"item{item}.wav", samples)
    write(root / "noise.flac", random.normal(0, 0.1, max(30, 2 * items) * RATE))
    lines = (f"item{n} {' '.join(random.choice(words, 8))}\n" for n in range(items))
    (root / "said.txt").write_text("".join(lines))
    work, systems = root / "work", [root / name for name in SNRS_DB]
    usual = {"trials_per_listener": min(MOST_TRIALS, 3 * items), "joins_per_hour": 10**6}
    typed = {"method": "transcription", "transcripts": root / "said.txt"}
    for name, settings, count, choose in (
        ("fresh", usual, 0, None),
        ("invited", {"recruiting": "invitations"}, 0, None),
        ("changed", usual, listeners // 10 + 1, lambda: int(random.integers(1, 6))),
        ("typed", typed, listeners // 10 + 1, lambda: " ".join(random.choice(words, 8))),
        ("rated", usual, listeners, lambda: int(random.integers(1, 6))),
    ):
        Study.create(work / name, systems, root / "clean", practice_trials=0, **settings).close()
        running = None if name == "fresh" else Running(work / name)
        for _ in range(count):
            listener = running.listener()
            step = listener.step()
            while step["status"] == "open":
                step = answer(running, listener, step, choose())
        if name == "rated":
            running.study.ratings().to_csv(root / "ratings.csv", index=False)
            running.study.backup(root / "backup")
        if running:
            running.study.close()
    edit(work / "changed", without_systems=["old"])
    work.rename(root / "kept")


def answer(running, listener, step, value=3):
    """Fetch a step's clips, answer it, and return the next step."""
    for clip in step["clips"]:
        listener.get("/" + clip["url"])
    running.now += 10
    reply = listener.send(step, [value] * len(step["questions"]))
    assert reply.status_code == 200, reply.text
    return reply.json


def put_back(root, studies):
    """Return the working folder, with fresh copies of the studies that a text names."""
    shutil.rmtree(root / "work", ignore_errors=True)
    (root / "work").mkdir()
    for kept in (root / "kept").iterdir():
        if kept.name in studies or (kept.name == "rated" and "lab" in studies.lower()):
            shutil.copytree(kept, root / "work" / kept.name)
    return root / "work"


def visitor(who, stack):
    """Return the names that a visit can use, once `who` has arrived and signed in."""
    from mos_app import Lab
    from support.labs import at, finished, held, owner_of
    from support.studies import Running

    if who == "lab":
        lab = stack.enter_context(Lab("."))
        browser, study = owner_of(lab), finished(held(lab, Path("rated")))
        names = {}
    else:
        running = Running(Path("rated"))
        stack.callback(running.study.close)
        browser = running.experimenter() if who == "experimenter" else running.visitor()
        names = {"running": running, "joined": running.listener(), "answer": answer}

    def visit(send, page):
        reply = send(page if page.startswith("/") else at(study, page))
        assert reply.status_code < 400, reply.text
        if who == "lab" and study.tasks.working:
            finished(study)

    return names | {
        "get": lambda page: visit(browser.get, page),
        "post": lambda page: visit(browser.post, page),
    }


def usage():
    """Return the CPU seconds of this process and all below it, and the MB of the largest."""
    own = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    alive = psutil.Process().children(recursive=True)
    cpu = sum(each.ru_utime + each.ru_stime for each in own)
    cpu += sum(sum(each.cpu_times()[:4]) for each in alive)
    peaks = [each.ru_maxrss * (1 if sys.platform == "darwin" else 1024) for each in own]
    return cpu, max(*peaks, *(each.memory_info().rss for each in alive)) / 2**20


def time_calls(root, text):
    """Time a call or a visit at each size in this process, after one run to warm up."""
    who, _, code = text.rpartition(": ")
    for size in ("small", *SIZES):
        work, names = put_back(root / size, f"{who} rated" if who else code), {}
        with chdir(work), ExitStack() as stack:
            exec(NAMES, names)
            names |= visitor(who, stack) if who else {}
            before = usage()[0]
            exec(code.format(listeners=SIZES[size][1]), names)
            cpu, megabytes = usage()
        yield cpu - before, megabytes


def time_process(command, folder):
    """Return the CPU seconds of a process with its workers, and the MB of the largest."""
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        if is_server := any(b"Ctrl+C" in line for line in process.stdout):
            process.terminate()
        _, status, used = os.wait4(process.pid, 0)
        errors.seek(0)
        assert is_server or not status, errors.read()
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return used.ru_utime + used.ru_stime, used.ru_maxrss / unit


def itself(*arguments):
    """Run a step in a new process. This one stays small, as a child's peak memory counts it."""
    command = [sys.executable, __file__, "--step", *map(str, arguments)]
    run = subprocess.run(command, capture_output=True, text=True)
    assert not run.returncode, run.stderr
    return run.stdout


def show(name, interface, small, large, base, gap=""):
    cells = "".join(
        f"{cpu:9.3f}{cpu / base:7.1f}{megabytes:6.0f}" for cpu, megabytes in (small, large)
    )
    print(f"{name:31}{interface:8}{cells}{large[0] / max(small[0], 1e-3):8.1f}  {gap}", flush=True)


def main(root, names, seed):
    from measuring import MOS

    for size in SIZES:
        if not (root / size / "kept").exists():
            shutil.rmtree(root / size, ignore_errors=True)
            itself("make", root, size, seed)
            print(f"Made the {size} input with seed {seed}: %d items, %d listeners." % SIZES[size])
    print("CPU is in seconds, and x is its multiple of the first row. MB is the largest process's.")
    print("The gap is the CPU beyond the Python call's, on the small input and on the large.")
    print(
        f"{'':39}{'small CPU':>9}{'x':>7}{'MB':>6}{'large CPU':>10}{'x':>6}{'MB':>6}  growth  gap"
    )
    base = None
    for name, code in BASELINES.items():
        command = [sys.executable, "-c", code]
        times = [
            min(time_process(command, root / size / "kept") for _ in range(2)) for size in SIZES
        ]
        show(name, "", *times, base := base or times[0][0])
    for name, (line, call, page) in FEATURES.items():
        if names and not name.startswith(tuple(names)):
            continue
        times = {
            "command": line and [
                time_process(
                    [*MOS, *shlex.split(line.format(listeners=listeners))],
                    put_back(root / size, line),
                )
                for size, (_, listeners) in SIZES.items()
            ],
            "Python": call and json.loads(itself("time", root, call).splitlines()[-1]),
            "page": page and json.loads(itself("time", root, page).splitlines()[-1]),
        }  # fmt: skip
        for interface, found in times.items():
            if found:
                pairs = zip(found, times["Python"], strict=False) if interface != "Python" else ()
                show(
                    name, interface, *found, base, " ".join(f"{a[0] - b[0]:+.2f}" for a, b in pairs)
                )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--step", "make", root, size, seed]:
            make_inputs(Path(root, size), *SIZES[size], int(seed))
        case ["--step", "time", root, text]:
            print(json.dumps(list(time_calls(Path(root), text))[1:]))
        case _:
            parser = argparse.ArgumentParser(usage=__doc__)
            parser.add_argument("names", nargs="*")
            parser.add_argument("--seed", type=int, default=int.from_bytes(os.urandom(2)))
            parser.add_argument("--keep", type=Path)
            options = parser.parse_args()
            with tempfile.TemporaryDirectory() as folder:
                main((options.keep or Path(folder)).resolve(), options.names, options.seed)
