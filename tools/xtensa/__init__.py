"""Run the viper kernels of the flashed .mpy files under qemu-xtensa, and compare them with CPython.

with record() as calls:
    analyzer.process(...)
replay(calls, compiled_kernels())
"""
