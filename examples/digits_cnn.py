"""Trains a small convolutional network on scikit-learn's handwritten digits, and plots the run."""

import argparse
import sys
from typing import Any

from matplotlib.figure import Figure
from sklearn.datasets import load_digits

import arrayx as np
from arrayx import nn

BATCH, RATE, HELD_OUT = 32, 0.1, 360
SHAPES = {"first": (16, 1, 3, 3), "second": (32, 16, 3, 3), "head": (10, 32 * 2 * 2)}


def initial_layers(rng: Any) -> Any:
    def layer(shape: tuple[int, ...]) -> tuple[Any, Any]:
        weight = rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)
        return weight.astype(np.float32), np.zeros(shape[0], np.float32)

    return {name: layer(shape) for name, shape in SHAPES.items()}


def scores(layers: Any, images: Any) -> Any:
    x = images
    for name in ("first", "second"):
        x = nn.max_pool2d(nn.relu(nn.conv2d(x, *layers[name], padding="same")), 2)
    weight, bias = layers["head"]
    return x.reshape(len(x), -1) @ weight.T + bias


def loss(layers: Any, images: Any, labels: Any) -> Any:
    log_chances = np.special.log_softmax(scores(layers, images), axis=1)
    return -log_chances[np.arange(len(labels)), labels].mean()


@np.jit
def step(layers: Any, images: Any, labels: Any) -> tuple[Any, Any]:
    value, slopes = np.value_and_grad(loss)(layers, images, labels)
    return np.tree.map(lambda x, slope: x - RATE * slope, layers, slopes), value


def show_progress(done: int, total: int, value: float) -> None:
    bar = "#" * (30 * done // total)
    print(f"\r[{bar:30}] {done}/{total}  loss {value:.3f}", end="", file=sys.stderr, flush=True)
    if done == total:
        print(file=sys.stderr)


def draw(plot: str, losses: list[float], images: Any, guesses: Any, labels: Any) -> None:
    figure = Figure(figsize=(8, 5), layout="constrained")
    top, bottom = figure.subfigures(2, height_ratios=(3, 1))
    curve = top.subplots()
    curve.semilogy(losses)
    curve.set(xlabel="step", ylabel="training loss")
    for k, axes in enumerate(bottom.subplots(1, 10)):
        axes.imshow(images[k, 0], cmap="gray_r")
        axes.set_title(str(guesses[k]), color="black" if guesses[k] == labels[k] else "red")
        axes.axis("off")
    figure.savefig(plot)


def main(plot: str = "digits.png", epochs: int = 10) -> None:
    rng, digits = np.random.default_rng(0), load_digits()
    order = rng.permutation(len(digits.target))
    images = np.asarray(digits.images[:, None] / 16, np.float32)[order]
    labels = np.asarray(digits.target)[order]

    layers, losses = initial_layers(rng), []
    batches = (len(labels) - HELD_OUT) // BATCH
    for _ in range(epochs):
        shuffled = HELD_OUT + rng.permutation(len(labels) - HELD_OUT)
        for chosen in shuffled[: batches * BATCH].reshape(batches, BATCH):
            layers, value = step(layers, images[chosen], labels[chosen])
            losses.append(float(value))
            show_progress(len(losses), epochs * batches, losses[-1])

    guesses = scores(layers, images[:HELD_OUT]).argmax(axis=1)
    draw(plot, losses, images, guesses, labels)
    print(f"accuracy on unseen digits: {np.mean(guesses == labels[:HELD_OUT]):.3f}; plot in {plot}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", nargs="?", default="digits.png", help="the image file to write")
    parser.add_argument("--epochs", type=int, default=10)
    main(**vars(parser.parse_args()))
