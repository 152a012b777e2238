"""A kernel as an op of ttnn. These modules load only once a kernel is given one of its tensors."""
