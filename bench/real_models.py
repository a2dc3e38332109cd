"""Three published models, each as a PyTorch module and as an ONNX file. It needs the peers."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

NAMES = ("minilm", "resnet18", "distilgpt2")
SOURCES = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "resnet18": "timm/resnet18.a1_in1k",
    "distilgpt2": "distilbert/distilgpt2",
}
Inputs = dict[str, np.ndarray[Any, Any]]


def default_folder() -> Path:
    return Path(os.environ.get("ADJOIN_MODELS", Path.home() / ".cache/adjoin-dev/models"))


def make_inputs(name: str, batch: int, tokens: int) -> Inputs:
    generator = np.random.default_rng(batch)
    if name == "resnet18":
        return {"images": generator.normal(size=(batch, 3, 224, 224)).astype(np.float32)}
    ids = generator.integers(1000, 20000, (batch, tokens))
    mask = np.ones_like(ids)
    mask[1:, tokens - 3 :] = 0
    if name == "distilgpt2":
        return {"input_ids": ids, "attention_mask": mask}
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def make_targets(name: str, inputs: Inputs) -> np.ndarray[Any, Any]:
    """Embeddings for the encoder, and labels for the others."""
    generator = np.random.default_rng(0)
    if name == "resnet18":
        return generator.integers(0, 1000, len(inputs["images"]))
    if name == "distilgpt2":
        return np.roll(inputs["input_ids"], -1, axis=1)
    return generator.normal(size=(*inputs["input_ids"].shape, 384)).astype(np.float32)


def adjoin_loss(model: Any) -> Callable[[Any, Any, Any], Any]:
    import adjoin as aj

    def loss(parameters: Any, inputs: Any, targets: Any) -> Any:
        (output,) = model.apply(parameters, inputs).values()
        if targets.ndim == output.ndim:
            return aj.nn.mse_loss(output, targets)
        return aj.nn.cross_entropy(output, targets)

    return loss


def torch_loss(output: Any, targets: Any) -> Any:
    from torch.nn import functional

    if targets.ndim == output.ndim:
        return functional.mse_loss(output, targets)
    return functional.cross_entropy(output.flatten(0, -2), targets.flatten())


def torch_module(name: str) -> Any:
    """In evaluation mode. It takes `make_inputs`' values in order, and gives one tensor."""
    import torch

    if name == "resnet18":
        import timm

        return timm.create_model(f"hf_hub:{SOURCES[name]}", pretrained=True).eval()

    import transformers

    class Encoder(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.net = transformers.AutoModel.from_pretrained(
                SOURCES[name], add_pooling_layer=False
            )

        def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any) -> Any:
            return self.net(
                input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
            ).last_hidden_state

    class Decoder(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.net = transformers.AutoModelForCausalLM.from_pretrained(SOURCES[name])

        def forward(self, input_ids: Any, attention_mask: Any) -> Any:
            return self.net(input_ids, attention_mask=attention_mask, use_cache=False).logits

    return (Encoder() if name == "minilm" else Decoder()).eval()


def onnx_file(name: str, folder: Path) -> Path:
    """Downloads or exports it the first time."""
    path = folder / f"{name}.onnx"
    if path.exists():
        return path
    if name == "minilm":
        from huggingface_hub import hf_hub_download

        folder.mkdir(parents=True, exist_ok=True)
        published = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        path.write_bytes(Path(published).read_bytes())
        return path

    import torch

    folder.mkdir(parents=True, exist_ok=True)
    inputs = make_inputs(name, batch=2, tokens=16)
    axes = {0: "batch"} if name == "resnet18" else {0: "batch", 1: "tokens"}
    torch.onnx.export(
        torch_module(name),
        tuple(map(torch.from_numpy, inputs.values())),
        path,
        input_names=list(inputs),
        output_names=["logits"],
        dynamic_shapes=[axes] * len(inputs),
        # The exporter's optimiser would merge the batch norms into the convolutions' weights.
        optimize=False,
    )
    return path


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fetches and exports the three models.")
    parser.add_argument("folder", type=Path, nargs="?", default=default_folder())
    folder = parser.parse_args().folder
    for model in NAMES:
        print(onnx_file(model, folder))
