"""Continue a text with GPT-2, choosing the likeliest token each time.

    pip install huggingface_hub safetensors tokenizers
    python examples/gpt2.py --model distilbert/distilgpt2 --tokens 20 "The capital of France"

The model is a repository on Hugging Face, or a folder with the same files.
"""

import argparse
import json
import sys
from pathlib import Path

import arrayx as np
from arrayx import nn

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# Settings that would change the arithmetic below.
EXPECTED = {
    "activation_function": "gelu_new",
    "scale_attn_weights": True,
    "scale_attn_by_inverse_layer_idx": False,
}


class ModelError(Exception):
    pass


class GPT2:
    """Reads a text in pieces, keeping the keys and values of the tokens that it has seen."""

    def __init__(self, config, weights, capacity):
        self.config, self.weights, self.seen = config, weights, 0
        heads = config["n_head"]
        shape = (2, heads, capacity, config["n_embd"] // heads)
        self.caches = [np.zeros(shape, np.float32) for _ in range(config["n_layer"])]

    def parameters(self, name):
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def dense(self, x, name):
        weight, bias = self.parameters(name)
        return x @ weight + bias

    def norm(self, x, name):
        eps = self.config["layer_norm_epsilon"]
        return nn.layer_norm(x, x.shape[-1], *self.parameters(name), eps)

    def attend(self, x, name, cache):
        count, end = len(x), self.seen + len(x)
        parts = self.dense(x, f"{name}.c_attn").reshape(count, 3, self.config["n_head"], -1)
        parts = parts.transpose(1, 2, 0, 3)
        cache[:, :, self.seen : end] = parts[1:]
        mask = np.tri(count, end, self.seen, bool) if count > 1 else None
        mixed = nn.scaled_dot_product_attention(parts[0], *cache[:, :, :end], mask)
        return self.dense(mixed.transpose(1, 0, 2).reshape(count, -1), f"{name}.c_proj")

    @np.jit
    def read(self, tokens):
        """The logits of the token that follows these."""
        words = self.weights["wte.weight"]
        places = self.weights["wpe.weight"][self.seen : self.seen + len(tokens)]
        x = nn.embedding(tokens, words) + places
        for layer, cache in enumerate(self.caches):
            block = f"h.{layer}"
            x = x + self.attend(self.norm(x, f"{block}.ln_1"), f"{block}.attn", cache)
            hidden = self.dense(self.norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
            x = x + self.dense(nn.gelu(hidden, "tanh"), f"{block}.mlp.c_proj")
        self.seen += len(tokens)
        return nn.linear(self.norm(x[-1], "ln_f"), self.weights.get("lm_head.weight", words))


def generate(config, weights, prompt, count):
    """Yields each new token and its logits, up to the end-of-text token."""
    model, tokens = GPT2(config, weights, len(prompt) + count), prompt
    for _ in range(count):
        logits = model.read(tokens)
        tokens = [int(logits.argmax())]
        yield tokens[0], logits
        if tokens[0] == config.get("eos_token_id"):
            return


def find(model, name):
    if not Path(model).is_dir():
        from huggingface_hub import hf_hub_download

        try:
            return hf_hub_download(model, name)
        except Exception as error:  # its HTTP libraries have no common base
            raise ModelError(f"{model} is no folder, and fetching {name} failed: {error}") from None
    if not Path(model, name).is_file():
        raise ModelError(f"{model} has no {name}; a model needs {', '.join(FILES)}")
    return str(Path(model, name))


def read(model, name, reader):
    path = find(model, name)
    try:
        return reader(path)
    except Exception as error:  # tokenizers raises nothing more specific
        raise ModelError(f"cannot read {path}: {error}") from None


def load(model):
    """The settings, the tokenizer and the weights."""
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    config = read(model, "config.json", lambda path: dict(json.loads(Path(path).read_bytes())))
    if config.get("model_type") != "gpt2":
        raise ModelError(f"{model} is of type {config.get('model_type')!r}, not 'gpt2'")
    for key, value in EXPECTED.items():
        if config.get(key, value) != value:
            raise ModelError(f"{model} has {key}={config[key]!r}, but this needs {value!r}")
    tokenizer = read(model, "tokenizer.json", Tokenizer.from_file)
    np.dtype(np.bfloat16)  # makes the name known to NumPy, for checkpoints that use it
    weights = {
        name.removeprefix("transformer."): np.asarray(array, np.float32)
        for name, array in read(model, "model.safetensors", load_file).items()
    }
    return config, tokenizer, weights


def run(model, prompt, count):
    config, tokenizer, weights = load(model)
    tokens = tokenizer.encode(prompt).ids or [config["bos_token_id"]]
    if len(tokens) + count > config["n_positions"]:
        raise ModelError(
            f"{len(tokens)} tokens of prompt and {count} new ones exceed the model's "
            f"{config['n_positions']}"
        )
    tokens += [token for token, _ in generate(config, weights, tokens[:], count)]
    return tokenizer.decode(tokens)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("prompt")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="a repository or folder")
    parser.add_argument("--tokens", type=int, default=20, help="how many to add")
    options = parser.parse_args(arguments)
    if options.tokens < 0:
        parser.error("--tokens cannot be negative")
    try:
        print(run(options.model, options.prompt, options.tokens))
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. Run: pip install huggingface_hub safetensors tokenizers")
    except KeyError as error:
        sys.exit(f"error: {options.model} lacks the setting or weight {error}")
    except ModelError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
