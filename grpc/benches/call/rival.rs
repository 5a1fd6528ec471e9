//! tonic with prost's messages, wired as tonic's generated code is. `bytes` fields are `Vec<u8>`,
//! which is prost's default, or else `Bytes`. "Tuned" gives HTTP/2 the settings that tensorwire has.

use std::collections::HashMap;
use std::convert::Infallible;
use std::future::{Ready, ready};
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use prost::Message;
use tensorwire::serving::{Call, Protocol};
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::server::UnaryService;
use tonic::transport::{Endpoint, Server, server::TcpIncoming};
use tonic::{Request, Response, Status};
use tonic_prost::ProstCodec;

use crate::{LEN, floats};

const WINDOW: u32 = 16 << 20;
const FRAME: u32 = 1 << 20;

/// A message with one tensor.
pub trait Carrier: Message + Default + 'static {
    fn new(floats: &Bytes) -> Self;
    fn floats(&self) -> &[u8];

    fn last(&self) -> f32 {
        f32::from_le_bytes(*self.floats().last_chunk().unwrap())
    }
}

/// The type of a `bytes` field, and the messages that have it. Each serves in both directions.
pub trait Flavour: Send + 'static {
    type Predict: Carrier;
    type Infer: Carrier;
}

#[derive(Clone, PartialEq, Message)]
pub struct InferTensor {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, repeated, tag = "3")]
    shape: Vec<i64>,
}

macro_rules! flavour {
    ($module:ident, $bytes:ty, $kind:tt, $from:expr) => {
        mod $module {
            use super::*;

            #[derive(Clone, PartialEq, Message)]
            pub struct TensorProto {
                #[prost(bytes = $kind, tag = "4")]
                tensor_content: $bytes,
            }

            #[derive(Clone, PartialEq, Message)]
            pub struct Predict {
                #[prost(map = "string, message", tag = "2")]
                tensors: HashMap<String, TensorProto>,
            }

            #[derive(Clone, PartialEq, Message)]
            pub struct Infer {
                #[prost(message, repeated, tag = "5")]
                tensors: Vec<InferTensor>,
                #[prost(bytes = $kind, repeated, tag = "7")]
                raw_contents: Vec<$bytes>,
            }

            impl Carrier for Predict {
                fn new(floats: &Bytes) -> Self {
                    Self {
                        tensors: [("x".into(), TensorProto { tensor_content: $from(floats) })]
                            .into(),
                    }
                }

                fn floats(&self) -> &[u8] {
                    &self.tensors["x"].tensor_content
                }
            }

            impl Carrier for Infer {
                fn new(floats: &Bytes) -> Self {
                    let tensors = vec![InferTensor { name: "x".into(), shape: vec![LEN as i64] }];
                    Self { tensors, raw_contents: vec![$from(floats)] }
                }

                fn floats(&self) -> &[u8] {
                    &self.raw_contents[0]
                }
            }

            impl Flavour for $bytes {
                type Predict = Predict;
                type Infer = Infer;
            }
        }
    };
}

flavour!(with_vec, Vec<u8>, "vec", <[u8]>::to_vec);
flavour!(with_bytes, Bytes, "bytes", Bytes::clone);

fn payload() -> Bytes {
    Bytes::copy_from_slice(bytemuck::cast_slice(&floats()))
}

struct Fixed<F>(Bytes, PhantomData<fn() -> F>);

impl<F> Clone for Fixed<F> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<M: Carrier> UnaryService<M> for Fixed<M> {
    type Response = M;
    type Future = Ready<Result<Response<M>, Status>>;

    fn call(&mut self, request: Request<M>) -> Self::Future {
        assert_eq!(request.into_inner().last(), LEN as f32 - 1.0);
        ready(Ok(Response::new(M::new(&self.0))))
    }
}

async fn answer<M: Carrier>(
    floats: Bytes,
    request: http::Request<Body>,
) -> Result<http::Response<Body>, Infallible> {
    let mut grpc = tonic::server::Grpc::new(ProstCodec::<M, M>::default())
        .max_decoding_message_size(usize::MAX);
    Ok(grpc.unary(Fixed(floats, PhantomData), request).await)
}

impl<F: Flavour> tower_service::Service<http::Request<Body>> for Fixed<F> {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        match Protocol::of_path(request.uri().path()) {
            Some((Protocol::Tf, _)) => Box::pin(answer::<F::Predict>(self.0.clone(), request)),
            _ => Box::pin(answer::<F::Infer>(self.0.clone(), request)),
        }
    }
}

pub async fn serve<F: Flavour>(listener: TcpListener, is_tuned: bool) {
    let mut server = Server::builder();
    if is_tuned {
        server = server
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME);
    }
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    server.serve_with_incoming(Fixed::<F>(payload(), PhantomData), incoming).await.unwrap();
}

pub async fn connect<F: Flavour>(
    address: &str,
    protocol: Protocol,
    is_tuned: bool,
) -> impl AsyncFnMut() -> f32 {
    type Grpc = tonic::client::Grpc<tonic::transport::Channel>;
    async fn call<M: Carrier>(grpc: &mut Grpc, path: &'static str, floats: &Bytes) -> f32 {
        grpc.ready().await.unwrap();
        let reply = grpc.unary(
            Request::new(M::new(floats)),
            path.parse().unwrap(),
            ProstCodec::<M, M>::default(),
        );
        reply.await.unwrap().into_inner().last()
    }

    let mut endpoint = Endpoint::from_shared(address.to_owned()).unwrap();
    if is_tuned {
        endpoint = endpoint
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME);
    }
    let mut grpc =
        Grpc::new(endpoint.connect().await.unwrap()).max_decoding_message_size(usize::MAX);
    let (path, floats) = (protocol.path(Call::Predict).unwrap(), payload());
    async move || match protocol {
        Protocol::Tf => call::<F::Predict>(&mut grpc, path, &floats).await,
        _ => call::<F::Infer>(&mut grpc, path, &floats).await,
    }
}
