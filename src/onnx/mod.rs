//! ONNX's messages.

mod schema;
