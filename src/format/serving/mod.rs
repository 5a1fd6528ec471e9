//! The messages of inference calls, in TF Serving's protocol and in KServe's, for any transport.
//!
//! The crate `tensorwire-grpc` makes and answers the calls themselves.
//!
//! ```
//! use tensorwire::serving::{Envelope, Protocol, TensorWriter};
//!
//! let image = TensorWriter::new(&[0.5f32; 784], &[1, 28, 28])?;
//! let body = Protocol::Kserve.write_request(&Envelope::new("mnist"), [("image", image)])?.to_vec();
//!
//! let request = Protocol::Kserve.read_request(&body, &tensorwire::Limits::new())?;
//! let (name, tensor) = &request.tensors[0];
//! assert_eq!((&*request.envelope.model, *name), ("mnist", "image"));
//! assert_eq!(tensor.view::<f32>()?.get(783), Some(0.5)); // borrowed from `body`
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod calls;
mod reader;
mod writer;

pub use self::calls::Call;
pub use self::writer::Writer;
pub use crate::format::inference::{
    Envelope, Metadata, Parameter, Parameters, Received, TensorSpec, Version,
};
pub use crate::format::tf::TensorWriter;

/// The bytes that gRPC puts before each message: a flag, and the length.
pub const GRPC_PREFIX: usize = 5;

named_enum! {
    /// What a server speaks. It displays and parses as its [name](Self::name).
    enum Protocol {
        /// TensorFlow Serving's `PredictionService`.
        Tf = "tf",
        /// KServe v2, the Open Inference Protocol, which Triton and MLServer speak too.
        Kserve = "kserve",
    }
    parses(NotFound, "protocol")
}
