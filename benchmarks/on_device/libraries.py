"""One interface to each library, spelt as its own users would for speed.

float32 products keep their full precision in all of them. JAX would otherwise use TF32.
"""

import importlib
import importlib.util

import numpy

import arrayx as ax


class Absent(Exception):
    """This contestant is not installed, does not see the device, or lacks the operation."""


def _imported(name):
    if importlib.util.find_spec(name) is None:
        raise Absent(f"{name} is not installed")
    return importlib.import_module(name)


class Library:
    def __init__(self, device, is_compiled, is_simulated):
        self.device, self.is_compiled, self.is_simulated = device, is_compiled, is_simulated
        self.kind, _, index = device.removeprefix("torch:").partition(":")
        self.index = int(index or 0)
        self.start()

    def free_cache(self):
        pass

    def download(self, x):
        return numpy.asarray(x)

    def compiled(self, function):
        return self.jit(function) if self.is_compiled else function

    def with_backward(self, function):
        """`(cotangent, *args)` to the gradient for each of `args`."""

        def gradients(cotangent, *args):
            value, pullback = self.vjp(function, *args)
            return *pullback(cotangent), value  # or a compiler could leave the value out

        return self.compiled(gradients)


class TorchLayers:
    """For the libraries whose `nn` has the functions of `torch.nn.functional`."""

    def softmax(self, x):
        return self.nn.softmax(x, -1)

    def layer_norm(self, x, weight, bias):
        return self.nn.layer_norm(x, x.shape[-1:], weight, bias)

    def rms_norm(self, x, weight):
        return self.nn.rms_norm(x, x.shape[-1:], weight, 1e-5)

    def gelu(self, x):
        return self.nn.gelu(x)

    def cross_entropy(self, scores, labels):
        return self.nn.cross_entropy(scores, labels)

    def attention(self, q, k, v):
        heads = [x.swapaxes(1, 2) for x in (q, k, v)]
        is_grouped = q.shape != k.shape
        mixed = self.nn.scaled_dot_product_attention(*heads, is_causal=True, enable_gqa=is_grouped)
        return mixed.swapaxes(1, 2)


class Arrayx(Library, TorchLayers):
    def start(self):
        self.xp, self.nn, self.jit, self.vjp = ax, ax.nn, ax.jit, ax.vjp

    def free_cache(self):
        ax.empty_cache(self.device)

    def upload(self, x):
        return ax.array(x, device=self.device)

    def wait(self, result):
        ax.synchronize(self.device)


class CuPy(Library):
    def start(self):
        if self.kind != "cuda":
            raise Absent("CuPy needs a CUDA device")
        self.xp = _imported("cupy")
        if self.is_compiled and self.is_simulated:
            raise Absent("the simulator has no cupy.fuse")
        self.xp.cuda.Device(self.index).use()

    def free_cache(self):
        self.xp.get_default_memory_pool().free_all_blocks()

    def upload(self, x):
        return self.xp.asarray(x)

    def download(self, x):
        return x.get()

    def wait(self, result):
        self.xp.cuda.Device(self.index).synchronize()

    def jit(self, function):
        return self.xp.fuse(kernel_name="fused")(function)


class Torch(Library, TorchLayers):
    def start(self):
        self.xp = torch = _imported("torch")
        self.nn = torch.nn.functional
        kind = "cpu" if self.is_simulated else self.kind
        if kind == "ascend":
            _imported("torch_npu")
            kind = "npu"
        self.driver = torch.get_device_module(kind)
        if not self.driver.is_available():
            raise Absent(f"PyTorch does not see {self.device}")
        self.place = torch.device(kind, None if kind == "cpu" else self.index)
        if self.place.index:
            self.driver.set_device(self.place)

    def free_cache(self):
        if self.is_compiled:
            self.xp.compiler.reset()  # or functions that share their code would hit its limit
        if self.place.type != "cpu":
            self.driver.empty_cache()

    def upload(self, x):
        if x.dtype == ax.bfloat16:
            return self.upload(x.view("int16")).view(self.xp.bfloat16)
        return self.xp.tensor(x, device=self.place)

    def download(self, x):
        return x.detach().float().cpu().numpy()

    def wait(self, result):
        self.driver.synchronize()

    def jit(self, function):
        backend = "aot_eager" if self.is_simulated else "inductor"
        return self.xp.compile(function, dynamic=False, backend=backend)

    def with_backward(self, function):
        forward = self.compiled(function)

        def gradients(cotangent, *args):
            return self.xp.autograd.grad(
                forward(*[x.requires_grad_() for x in args]), args, cotangent
            )

        return gradients


class Jax(Library):
    def start(self):
        self.jax = jax = _imported("jax")
        self.xp, self.nn, self.jit, self.vjp = jax.numpy, jax.nn, jax.jit, jax.vjp
        jax.config.update("jax_default_matmul_precision", "highest")
        try:
            self.place = (
                jax.devices("cpu")[0] if self.is_simulated else jax.devices(self.kind)[self.index]
            )
        except RuntimeError as error:
            raise Absent(f"JAX does not see {self.device}") from error

    def upload(self, x):
        return self.jax.device_put(x, self.place)

    def wait(self, result):
        self.jax.block_until_ready(result)

    def softmax(self, x):
        return self.nn.softmax(x.astype("float32")).astype(x.dtype)

    def layer_norm(self, x, weight, bias):
        return self.nn.standardize(x.astype("float32")).astype(x.dtype) * weight + bias

    def rms_norm(self, x, weight):
        wide = x.astype("float32")
        scale = self.jax.lax.rsqrt((wide * wide).mean(-1, keepdims=True) + 1e-5)
        return (wide * scale).astype(x.dtype) * weight

    def gelu(self, x):
        return self.nn.gelu(x, approximate=False)

    def cross_entropy(self, scores, labels):
        chosen = self.xp.take_along_axis(scores, labels[:, None], 1)[:, 0]
        return (self.nn.logsumexp(scores.astype("float32"), 1) - chosen).mean().astype(scores.dtype)

    def attention(self, q, k, v):
        has_cudnn = self.place.platform == "gpu" and q.dtype.itemsize == 2
        form = "cudnn" if has_cudnn else "xla"
        return self.nn.dot_product_attention(q, k, v, is_causal=True, implementation=form)


LIBRARIES = {"arrayx": Arrayx, "cupy": CuPy, "torch": Torch, "jax": Jax}
