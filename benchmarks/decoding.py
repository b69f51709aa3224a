"""Greedy decoding of a Llama-style model on a device, against the transformers library.

    python benchmarks/decoding.py [DEVICE] [MODEL]

It needs PyTorch and transformers, and downloads the model. Both sides must pick the same tokens in
float32. The time is that of the tokens after the first, and the best of some alternating runs.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 - gives NumPy the name "bfloat16"
import numpy
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import arrayx as np

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
import llama

PROMPT, TOKENS, RUNS = "The three laws of thermodynamics say that", 32, 3
Decoder = Callable[[], Iterator[int]]


def theirs(model: Any, prompt: list[int]) -> Decoder:
    """The model's own forward pass and cache, without the slower `generate`."""

    @torch.inference_mode()
    def decode() -> Iterator[int]:
        tokens, cache = prompt, None
        while True:
            found = model(torch.tensor([tokens], device=model.device), past_key_values=cache)
            tokens, cache = [int(found.logits[0, -1].argmax())], found.past_key_values
            yield tokens[0]

    return decode


def ours(model: Any, prompt: list[int], dtype: str, device: str) -> Decoder:
    given, length = model.config, len(prompt) + TOKENS + 1
    config = llama.Config(
        given.num_hidden_layers,
        given.hidden_size,
        given.num_attention_heads,
        given.num_key_value_heads,
        given.intermediate_size,
        given.vocab_size,
        given.rope_parameters["rope_theta"],
        given.rms_norm_eps,
    )
    weights = {
        name.removesuffix(".weight"): np.array(weight.float().cpu().numpy(), dtype, device=device)
        for name, weight in model.model.state_dict().items()
    }
    tables = llama.rotary_tables(config, length, dtype, device)

    def decode() -> Iterator[int]:
        tokens, start, cache = prompt, 0, llama.empty_cache(config, length, dtype, device)
        while True:
            batch = np.array([tokens], device=device)
            scores = llama.logits(config, weights, {}, tables, batch, cache, start)
            tokens, start = [int(scores[0, -1].argmax())], start + len(tokens)
            yield tokens[0]

    return decode


def timed(decode: Decoder) -> tuple[float, list[int]]:
    """Tokens a second, and the tokens."""
    steps = decode()
    first, start = next(steps), time.perf_counter()
    rest = [next(steps) for _ in range(TOKENS)]
    return TOKENS / (time.perf_counter() - start), [first, *rest]


def main(device: str = "torch:cpu", name: str = "HuggingFaceTB/SmolLM2-135M-Instruct") -> None:
    prompt = AutoTokenizer.from_pretrained(name)(PROMPT).input_ids
    for dtype in ("float32", "bfloat16"):
        model = AutoModelForCausalLM.from_pretrained(name, dtype=getattr(torch, dtype))
        decoders = ours(model, prompt, dtype, device), theirs(model, prompt)
        model.to(device.removeprefix("torch:"))
        runs = [[timed(decode) for decode in decoders] for _ in range(RUNS)]
        if dtype == "float32":
            numpy.testing.assert_equal(runs[0][0][1], runs[0][1][1])
        rate, peer = (max(run[side][0] for run in runs) for side in (0, 1))
        print(
            f"{dtype}: {rate:.1f} tokens/s, transformers {peer:.1f}: {rate / peer:.2f}x. "
            f"The first run, which plans each length: {runs[0][0][0] / peer:.2f}x"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
