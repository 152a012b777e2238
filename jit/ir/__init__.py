"""What the front end hands on: SSA form with structured control flow, and a kernel's interface."""
