"""The Tensix coprocessor: three threads of instructions that share the unpackers, the matrix
unit, the vector unit and the packers. Results are ttsim's, bit for bit."""
