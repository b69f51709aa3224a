"""The GPT-2 example on a tiny random model. `.ci/gpt2` checks it on a real one."""

import json
import runpy

import numpy
import pytest

from checks import close
from folders import ROOT

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "gpt2.py"))
CONFIG = {"n_embd": 8, "n_head": 2, "n_layer": 1, "n_positions": 9, "layer_norm_epsilon": 1e-5}
SHAPES = {"wte": (4, 8), "wpe": (9, 8), "ln_f": (8,), "h.0.ln_1": (8,), "h.0.ln_2": (8,)}
SHAPES |= {"h.0.attn.c_attn": (8, 24), "h.0.attn.c_proj": (8, 8)}
SHAPES |= {"h.0.mlp.c_fc": (8, 32), "h.0.mlp.c_proj": (32, 8)}
rng = numpy.random.default_rng(0)
WEIGHTS = {f"{name}.weight": rng.standard_normal(shape, "f4") for name, shape in SHAPES.items()}
WEIGHTS |= {f"{name}.bias": rng.standard_normal(shape[-1], "f4") for name, shape in SHAPES.items()}


def test_the_cache_gives_what_reading_everything_again_does(tier):
    text = [1, 3]
    for token, logits in EXAMPLE["generate"](CONFIG, WEIGHTS, text[:], 3):
        close(logits, EXAMPLE["GPT2"](CONFIG, WEIGHTS, 9).read(text), 1e-4, 1e-4)
        text.append(token)
    assert len(text) == 5


def test_a_local_folder(tmp_path, capsys):
    tokenizers, files = pytest.importorskip("tokenizers"), pytest.importorskip("safetensors.numpy")

    def main(count):
        EXAMPLE["main"](["--model", str(tmp_path), "--tokens", str(count), "b"])

    with pytest.raises(SystemExit, match=r"has no config\.json"):
        main(2)
    (tmp_path / "config.json").write_text(json.dumps(CONFIG | {"model_type": "gpt2"}))
    words = tokenizers.models.WordLevel({word: k for k, word in enumerate("abcd")}, "a")
    tokenizers.Tokenizer(words).save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "model.safetensors").write_text("not weights")
    with pytest.raises(SystemExit, match="cannot read"):
        main(2)
    files.save_file(WEIGHTS, tmp_path / "model.safetensors")
    with pytest.raises(SystemExit, match="exceed"):
        main(9)
    main(2)
    added = ["abcd"[token] for token, _ in EXAMPLE["generate"](CONFIG, WEIGHTS, [1], 2)]
    assert capsys.readouterr().out.split() == ["b", *added]
