//! GPU kernels read from binaries.
