//! Networks, their lowering, and their files.

mod lowering;
#[cfg(feature = "onnx")]
mod onnx;
