"""Protocol, model file, kernels and guards. No hardware, so the host imports it too."""
