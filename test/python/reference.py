"""What transformers and PEFT compute, for test/transformers.models.spec.ts to compare with.

Reads job.json in the given folder, and writes reference.json, models and adapters beside it.
"""

import hashlib
import json
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import AutoPeftModelForCausalLM, LoraConfig, get_peft_model
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

Json = dict[str, Any]


def logprobs(model: torch.nn.Module, tokens: list[int]) -> torch.Tensor:
    """Of every token after the first."""
    ids = torch.tensor(tokens)
    logits = model(input_ids=ids[None]).logits[0, :-1]
    return logits.log_softmax(-1).gather(-1, ids[1:, None])[:, 0]


def score(model: torch.nn.Module, sequences: list[list[int]]) -> list[list[float]]:
    with torch.no_grad():
        return [logprobs(model, tokens).tolist() for tokens in sequences]


def revision(folder: Path) -> str:
    files = [folder / "config.json", *sorted(folder.glob("model*.safetensors"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def describe(source: str, folder: Path, out: Path, job: Json) -> Json:
    """Writes a random adapter to `out`, and the gradients of the summed logprobs under it."""
    tokenizer = AutoTokenizer.from_pretrained(source)
    token_ids = [tokenizer.encode(text) for text in job["texts"]]
    chats = [
        tokenizer.apply_chat_template(
            chat["messages"], tools=chat.get("tools"), add_generation_prompt=True, return_dict=False
        )
        for chat in job["chats"]
        if "tools" not in chat or "tools" in tokenizer.chat_template
    ]
    sequences = [tokenizer.encode(text) for text in job["scored"]]
    model = AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    base = score(model, sequences)

    model = get_peft_model(model, LoraConfig(r=4, lora_alpha=6, target_modules="all-linear"))
    matrices = {name: p for name, p in model.named_parameters() if p.requires_grad}
    for matrix in matrices.values():
        torch.nn.init.normal_(matrix, std=0.02)
    model.save_pretrained(out)
    adapted = [logprobs(model, tokens) for tokens in sequences]
    torch.cat(adapted).sum().backward()
    gradients = {name.replace(".default", ""): p.grad for name, p in matrices.items()}
    save_file(gradients, out / "gradients.safetensors")
    return {
        "revision": revision(folder),
        "token_ids": token_ids,
        "decoded": [tokenizer.decode(ids, skip_special_tokens=True) for ids in token_ids],
        "chats": chats,
        "sequences": sequences,
        "base": base,
        "adapted": [values.tolist() for values in adapted],
    }


def make_tokenizer(model_type: str, folder: Path, real: Path) -> int:
    """Each family's way of splitting a text, over a borrowed vocabulary. Returns its size."""
    bpe = json.loads((real / "tokenizer.json").read_text())["model"]
    merges = [tuple(merge.split(" ")) for merge in bpe["merges"]]
    if model_type == "qwen2":
        tokenizer = transformers.Qwen2Tokenizer(vocab=bpe["vocab"], merges=merges)
    else:
        # SentencePiece marks a space with ▁, and spells an unknown character in bytes.
        pieces = [piece.replace("Ġ", "▁") for piece in bpe["vocab"]]
        pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
        tokenizer = transformers.LlamaTokenizer(
            vocab={piece: index for index, piece in enumerate(dict.fromkeys(pieces))},
            merges=[(a.replace("Ġ", "▁"), b.replace("Ġ", "▁")) for a, b in merges],
            add_bos_token=True,
        )
    tokenizer.chat_template = Path(__file__).with_name("chat_template.jinja").read_text()
    tokenizer.save_pretrained(folder)
    return len(tokenizer)


def make_model(settings: Json, folder: Path, real: Path) -> None:
    """Random in every tensor, also in the biases and gains that start as constants."""
    size = make_tokenizer(settings["config"]["model_type"], folder, real)
    config = AutoConfig.for_model(vocab_size=size, **settings["config"])
    model = AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        torch.nn.init.normal_(parameter, mean=1 if "norm" in name else 0, std=0.2)
    model.to(getattr(torch, settings["dtype"]))
    model.save_pretrained(folder, max_shard_size=settings["max_shard_size"])


def score_served(served: list[Json], adapters: dict[str, str]) -> list[list[float]]:
    """PEFT finds the base model by the name in the adapter."""
    (first, path), *others = adapters.items()
    model = AutoPeftModelForCausalLM.from_pretrained(path, adapter_name=first, dtype=torch.float32)
    for name, path in others:
        model.load_adapter(path, adapter_name=name)
    scores = []
    for answer in served:
        if answer["model"] in adapters:
            model.set_adapter(answer["model"])
            scores += score(model, [answer["tokens"]])
        else:
            with model.disable_adapter():
                scores += score(model, [answer["tokens"]])
    return scores


def main(out: Path) -> None:
    torch.manual_seed(0)
    # Its threads spin, which is slower than one as soon as anything else wants a core.
    torch.set_num_threads(1)
    job = json.loads((out / "job.json").read_text())
    real = Path(job["folder"])
    models = {job["id"]: describe(job["id"], real, out / job["id"] / "adapter", job)}
    for name, settings in job["random_models"].items():
        folder = out / name / "model"
        make_model(settings, folder, real)
        models[name] = describe(str(folder), folder, out / name / "adapter", job)
    served = score_served(job["served"], job["adapters"])
    (out / "reference.json").write_text(json.dumps({"models": models, "served": served}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
