"""An outside trainer for onpolicy, on PyTorch, PEFT and Accelerate. See docs/trainers.md."""
