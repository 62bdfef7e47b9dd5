import os

# These steps run a few times each, so optimising their machine code would be most of the work.
# XLA reads this once in a process; child processes inherit it.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
)
