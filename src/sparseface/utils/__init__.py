"""Infrastructure that every package may import: types, threads, JIT and serialization."""
