"""Downloads a SmolLM2 Instruct model and writes it as a Q8_0 GGUF, without torch.

usage: to_gguf.py HF_REPO OUT.gguf
needs: huggingface_hub gguf safetensors ml_dtypes numpy
Exits 3 if the model cannot be downloaded.
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (lets numpy read bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


def download(repo):
    try:
        return [Path(hf_hub_download(repo, name)) for name in FILES]
    except Exception as error:  # the type depends on the hub's HTTP library
        print(f"{repo}: {error}", file=sys.stderr)
        sys.exit(3)


def add_shape(writer, config):
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_tokenizer(writer, tokenizer, config):
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [gguf.TokenType.CONTROL if n in special else gguf.TokenType.NORMAL for n in range(len(vocabulary))]
    )
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_tensors(writer, weights, config):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotated = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    quantized = gguf.GGMLQuantizationType.Q8_0
    for name, stored in load_file(weights).items():
        tensor = stored.astype(np.float32)
        if heads := rotated.get(
            name.split(".")[-2]
        ):  # transformers keeps RoPE halves apart; ggml interleaves
            tensor = tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        ggml_name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 2:
            writer.add_tensor(ggml_name, gguf.quants.quantize(tensor, quantized), raw_dtype=quantized)
        else:
            writer.add_tensor(ggml_name, tensor)


def convert(repo, out):
    *documents, weights = download(repo)
    config, tokenizer, chat = (json.loads(file.read_bytes()) for file in documents)
    partial = Path(f"{out}.part")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_name(repo.split("/")[1])
    add_shape(writer, config)
    add_tokenizer(writer, tokenizer, config)
    writer.add_chat_template(chat["chat_template"])
    add_tensors(writer, weights, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(out)


if __name__ == "__main__":
    convert(*sys.argv[1:])
