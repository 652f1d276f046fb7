"""The native back end: typed tree to LLVM IR to machine code. Importing it loads llvmlite."""
