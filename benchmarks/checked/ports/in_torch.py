"""The original."""

from torch import Tensor
from torch.nn import functional


def block(x: Tensor, weights: dict[str, Tensor], heads: int) -> Tensor:
    tokens, hidden = x.shape
    normed = functional.layer_norm(x, (hidden,), weights["first_gain"], weights["first_bias"])
    q, k, v = ((normed @ weights[name]).view(tokens, heads, -1).transpose(0, 1) for name in ("query", "key", "value"))
    mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
    x = x + mixed.transpose(0, 1).reshape(tokens, hidden) @ weights["out"]
    normed = functional.layer_norm(x, (hidden,), weights["second_gain"], weights["second_bias"])
    return x + functional.gelu(normed @ weights["up"]) @ weights["down"]
