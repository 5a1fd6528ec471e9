//! TensorFlow's messages.

mod schema;
