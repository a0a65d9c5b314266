"""No test here depends on which candidate is fastest."""

import json
import os
import shutil
import subprocess

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import fluorite

UPSAMPLE = """g (float[N, 8, H, W] x, float[8, 6, 4, 4] w) => (float[N, 6, ?, ?] y) {
    t = ConvTranspose <strides = [2, 2], pads = [1, 1, 1, 1]> (x, w)
    y = ACTIVATION (t)
}"""
GRAPHS = {
    "upsample": UPSAMPLE.replace("ACTIVATION", "Relu"),
    "conv": """g (float[N, 9, H, W] x, float[14, 9, 3, 3] w) => (float[] y) {
        y = Conv <pads = [1, 1, 1, 1]> (x, w)
    }""",
    "transpose": """g (float[N, H, 3, W] x) => (float[] y) {
        y = Transpose <perm = [3, 0, 2, 1]> (x)
    }""",
    "reduce": "g (float[N, H, W] x) => (float[] y) { y = ReduceMean <axes = [1]> (x) }",
}
SAMPLE = "--sample=N=2,H=19,W=37"

# As a release wrote it. Every later one must read it.
FORMAT_1 = """{"fluorite_tuning": 1, "records": [{
    "target": "x86-64-v3", "device": "AuthenticAMD-26-2", "bucket": 65536,
    "kernel": "KERNEL", "default_seconds": 2e-05, "seconds": 1e-05,
    "knobs": {"vectors": 1, "rows": 4, "features": 1}
}]}""".replace(
    "KERNEL",
    "transposed float32[?,1,6,?,?] channels[8] taps[4,4] strides[2,2] dilations[1,1]"
    " run-time weights",
)
AVX2 = "--target=x86-64-v3"


def command(*arguments, status=0, **options):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False, **options)
    assert result.returncode == status, result.stderr
    return result


def journal(file):
    return [
        json.loads(line) for line in file.with_suffix(".json.trials").read_text().split("\n")[1:]
    ]


def on_the_simulator():
    return {**os.environ, "LD_LIBRARY_PATH": os.path.dirname(os.environ["FLUORITE_CUDASIM"])}


@pytest.fixture
def save(parse, tmp_path):
    def save(graph):
        onnx.save(parse(graph), tmp_path / "model.onnx")
        return tmp_path / "model.onnx"

    return save


@pytest.fixture
def tuning(tmp_path):
    return tmp_path / "tuning.json"


@pytest.mark.parametrize("name", GRAPHS)
def test_every_candidate_gives_the_defaults_answer(name, save, tuning):
    model = save(GRAPHS[name])
    result = command("fluorite", "tune", model, "-o", tuning, SAMPLE, "--trials=3", "--seconds=600")
    assert [trial["failure"] for trial in journal(tuning)] == [""] * 3
    assert "speed-up" in result.stdout
    assert "unused" not in command("fluorite", "explain", model, "--tuning", tuning).stderr


def test_resumes_after_a_kill(save, tuning):
    tune = ["fluorite", "tune", save(GRAPHS["upsample"]), "-o", tuning, SAMPLE, "--seconds=600"]
    with subprocess.Popen(tune, stderr=subprocess.PIPE) as first:
        first.stderr.readline()
        assert "another run" in command(*tune, status=1).stderr
        first.kill()
    before = journal(tuning)
    command(*tune, f"--trials={len(before) + 2}")
    after = journal(tuning)
    assert after[: len(before)] == before
    assert len({str(trial["record"]["knobs"]) for trial in after}) == len(before) + 2


def test_a_record_serves_its_sizes_in_any_model_with_the_kernel(save, tuning, open_in_ort):
    tuning.write_text("\ufeff" + FORMAT_1.replace("\n", "\r\n"))
    model = save(UPSAMPLE.replace("ACTIVATION", "Neg").replace("H, W", "rows, columns"))
    explained = command("fluorite", "explain", model, AVX2, "--tuning", tuning)
    assert not explained.stderr
    assert "vectors=1, rows=4, features=1" in explained.stdout
    assert explained.stdout.count("overlap_add") == 2  # The default serves other sizes.

    ours, theirs = (
        fluorite.compile(model, "x86-64-v3", tuning=tuning),
        open_in_ort(onnx.load(model)),
    )
    random = np.random.default_rng(0)
    for width in [1, 34, 35, 136, 137]:  # The bucket holds 35 to 136.
        feeds = {"x": random.random((1, 8, 10, width), "f"), "w": random.random((8, 6, 4, 4), "f")}
        assert_allclose(ours.run(feeds)["y"], theirs(feeds)["y"], rtol=1e-5)


def test_the_same_records_give_the_same_library(save, tuning, tmp_path):
    tuning.write_text(FORMAT_1)
    model = save(GRAPHS["upsample"])
    for folder in "ab":
        cold = {**os.environ, "FLUORITE_CACHE": str(tmp_path / f"cache-{folder}")}
        command(
            "fluorite",
            "compile",
            model,
            AVX2,
            "--tuning",
            tuning,
            "-o",
            tmp_path / folder,
            env=cold,
        )
    assert (tmp_path / "a/libmodel.so").read_bytes() == (tmp_path / "b/libmodel.so").read_bytes()


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("x86-64-v3", "cuda", "for the target cuda"),
        ("channels[8]", "channels[9]", "no such kernel"),
        ('"rows": 4', '"rows": 40', 'do not offer {"rows": 40}'),
    ],
)
def test_says_which_records_it_cannot_use(old, new, reason, save, tuning):
    tuning.write_text(FORMAT_1.replace(old, new))
    explained = command("fluorite", "explain", save(GRAPHS["upsample"]), AVX2, "--tuning", tuning)
    assert reason in explained.stderr
    assert "vectors=1" not in explained.stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (FORMAT_1[:-9], "damaged"),
        ("", "damaged"),
        (FORMAT_1.replace(": 1,", ": 2,", 1), "format 2"),
    ],
)
def test_leaves_a_file_that_it_cannot_read(text, cause, save, tuning):
    tuning.write_text(text)
    assert (
        cause in command("fluorite", "tune", save(GRAPHS["reduce"]), "-o", tuning, status=1).stderr
    )
    assert tuning.read_text() == text


def test_merging_keeps_the_greater_gain(tuning, tmp_path):
    tuning.write_text(FORMAT_1)
    better, other = tmp_path / "better.json", tmp_path / "other.json"
    better.write_text(FORMAT_1.replace("1e-05", "5e-06"))
    other.write_text(FORMAT_1.replace("65536", "4"))
    command("fluorite", "merge", better, other, "-o", tuning)
    records = json.loads(tuning.read_text())["records"]
    assert [(one["bucket"], one["seconds"]) for one in records] == [(4, 1e-5), (65536, 5e-6)]


def test_a_bundle_runs_alone_in_shards_and_rejects_bad_candidates(save, tmp_path, tuning):
    for activation, trials in [("Relu", 4), ("Neg", 1)]:
        model = save(UPSAMPLE.replace("ACTIVATION", activation))
        command(
            "fluorite",
            "tune",
            model,
            "--bundle",
            tmp_path / activation,
            SAMPLE,
            f"--trials={trials}",
        )
    bundle = (tmp_path / "Relu").rename(tmp_path / "moved")
    shutil.copy(tmp_path / "Neg/kernels/0/0/libcandidate.so", bundle / "kernels/0/0")
    (bundle / "kernels/0/1/libcandidate.so").write_text("damaged")

    for shard in "010":
        array = {"SLURM_ARRAY_TASK_ID": shard, "SLURM_ARRAY_TASK_COUNT": "2"}
        command("/bin/sh", "slurm.sh", cwd=bundle, env=array)
    results = sorted(bundle.glob("results-*.json"))
    (wrong, third), (damaged, fourth) = map(journal, results)
    assert "its output is" in wrong["failure"]
    assert "libcandidate.so" in damaged["failure"]
    assert not (wrong["confirmed"] or third["failure"] or fourth["failure"])
    command("fluorite", "merge", *results, "-o", tuning)


def test_cuda_is_measured_on_a_driver_or_else_bundled(save, tuning):
    tune = ["fluorite", "tune", save(GRAPHS["upsample"]), "--target=cuda", "-o", tuning]
    hidden = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    assert "--bundle" in command(*tune, status=1, env=hidden).stderr
    command(*tune, "--sample=H=5,W=6", "--trials=2", "--seconds=600", env=on_the_simulator())
    assert [trial["failure"] for trial in journal(tuning)] == [""] * 2
