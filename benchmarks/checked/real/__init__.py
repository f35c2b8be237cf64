"""Other projects' kernels, in their interpreters, each with a plain reference and a maker.

Pallas' operations come with JAX. Install the rest beside the frameworks, and name the folder in `PYTHONPATH`:

    pip install --no-deps --target FOLDER liger-kernel==0.8.7 fla-core==0.6.2 einops==0.8.2 \\
        flag-gems==5.0.2 sqlalchemy==2.0.48 pyyaml==6.0.3
"""
