"""Models of transformers. Their weights are converted to the `dtype` that the maker is given."""

from typing import Any

import torch
import transformers as hf

_WORDS = 50
_SMALL = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 1, "num_attention_heads": 4}
_DECODER = {**_SMALL, "vocab_size": _WORDS, "num_key_value_heads": 2}

_GPT2 = hf.GPT2Config(vocab_size=_WORDS, n_embd=32, n_layer=1, n_head=4, bos_token_id=0, eos_token_id=0)

gpt2 = hf.GPT2LMHeadModel(_GPT2).eval()


def gpt2_inputs(batch: int, dtype: Any, tokens: Any = range(1, 1025)) -> Any:
    return torch.randint(_WORDS, (batch, tokens))


llama = hf.LlamaForCausalLM(hf.LlamaConfig(**_DECODER))


def llama_inputs(batch: int, dtype: Any, tokens: Any = range(2, 1025)) -> dict[str, Any]:
    ids = torch.randint(_WORDS, (batch, tokens))
    return {"input_ids": ids, "labels": ids}


mixtral = hf.MixtralForCausalLM(hf.MixtralConfig(**_DECODER, num_local_experts=4))
mixtral_inputs = llama_inputs

bert = hf.BertModel(hf.BertConfig(**_SMALL, vocab_size=_WORDS)).eval()


def bert_inputs(batch: int, dtype: Any, tokens: Any = range(1, 513)) -> dict[str, Any]:
    lengths = torch.randint(1, tokens + 1, (batch, 1))
    return {"input_ids": torch.randint(_WORDS, (batch, tokens)), "attention_mask": torch.arange(tokens) < lengths}


vit = hf.ViTForImageClassification(hf.ViTConfig(**_SMALL, image_size=16, patch_size=4, num_labels=10))


def vit_inputs(batch: int, dtype: Any) -> Any:
    return torch.randn(batch, 3, 16, 16, dtype=dtype)


# It is in training mode, so its batch norms write their buffers.
resnet = hf.ResNetModel(hf.ResNetConfig(embedding_size=16, hidden_sizes=[16], depths=[1], layer_type="basic"))
resnet_inputs = vit_inputs
