"""Other projects' models, with one layer and random weights. Each is its own reference, and nothing is downloaded.

Install these beside the frameworks, and name the folder in `PYTHONPATH`:

    pip install --no-deps --target FOLDER transformers==5.27.1 huggingface-hub==2.8.0 tokenizers==0.23.3 \\
        safetensors==0.8.0 regex tqdm httpx2 httpcore2 h11 anyio truststore \\
        flax==0.12.8 optax==0.2.9 treescope==0.1.11 mamba2-jax==1.1.2 jax-resnet==0.0.4
"""
