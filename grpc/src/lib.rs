//! A client and a service for the inference calls of TF Serving and of KServe/Triton, on [`tonic`].
//!
//! A tensor's values go to the socket from where they lie. Those that arrive are gathered once into
//! aligned memory, which the received [`Tensor`]s share. There is no protoc and no build script.
//!
//! ```no_run
//! use tensorwire_grpc::{Client, Message, Protocol, Tensor};
//!
//! # async fn call() -> Result<(), tensorwire_grpc::Status> {
//! let client = Client::connect("http://127.0.0.1:8001", Protocol::Kserve).await?;
//! let image = Tensor::new(vec![0.5f32; 784], &[1, 784])?;
//! let reply = client.predict(Message::new("mnist").with("image", image)).await?.into_inner();
//! println!("{:?}", reply.get("scores")?.view::<f32>()?);
//! # Ok(())
//! # }
//! ```
//!
//! To answer calls, implement [`Handler`] and give it to a [`Service`].

#[cfg(target_endian = "big")]
compile_error!("tensors are sent as they lie in memory, and both protocols are little-endian");

mod client;
mod frames;
mod message;
mod service;
mod tensor;

pub use tensorwire::serving::{
    Envelope, Metadata, Parameter, Parameters, Protocol, TensorSpec, Version,
};
pub use tonic::{Code, Request, Response, Status};
pub use {bytes, tensorwire, tonic};

pub use crate::client::Client;
pub use crate::message::Message;
pub use crate::service::{Handler, Service};
pub use crate::tensor::Tensor;

/// What a call gives.
pub type Result<T, E = Status> = std::result::Result<T, E>;

/// How much a peer may send before it hears back. HTTP/2's own 64 KiB would stall large tensors.
const WINDOW: u32 = 16 << 20;
/// The largest frame that a peer may send. A quarter of this took a third more CPU, and four times
/// as much no less.
const FRAME: u32 = 1 << 20;

/// Wraps an error of the library, under `code` unless one is more exact.
fn status(code: Code, error: tensorwire::Error) -> Status {
    use tensorwire::ErrorKind::{Limit, NotFound, OutOfMemory};
    let code = match error.kind() {
        Limit(_) | OutOfMemory if code != Code::InvalidArgument => Code::ResourceExhausted,
        NotFound => Code::NotFound,
        _ => code,
    };
    let mut status = Status::new(code, error.to_string());
    status.set_source(std::sync::Arc::new(error));
    status
}

fn invalid(error: tensorwire::Error) -> Status {
    status(Code::InvalidArgument, error)
}

fn internal(error: tensorwire::Error) -> Status {
    status(Code::Internal, error)
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/serving.md")]
struct Manual;
