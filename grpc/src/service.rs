use std::collections::HashSet;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header};
use tensorwire::serving::{Call, Received};
use tensorwire::{Limit, Limits};
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::metadata::MetadataMap;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;

use crate::frames::{self, BoxError};
use crate::{Code, Envelope, Message, Metadata, Protocol, Request, Response, Result, Status};
use crate::{FRAME, WINDOW, internal, invalid};

/// Your models, behind a [`Service`]. Each request has its [`Protocol`] among its extensions.
///
/// The methods run on the async runtime, so move long work to `tokio::task::spawn_blocking`.
pub trait Handler: Send + Sync + 'static {
    /// Runs a model. Each tensor's size already suits its dtype and shape.
    ///
    /// The service drops the outputs that were not asked for, and fills in the model's name and
    /// the call's id.
    fn predict(
        &self,
        request: Request<Message>,
    ) -> impl Future<Output = Result<Response<Message>>> + Send;

    /// Describes a model, or gives `NotFound`.
    fn metadata(&self, query: Request<Envelope>) -> impl Future<Output = Result<Metadata>> + Send;

    /// Whether a model can be run. By default, every one that has metadata can.
    fn is_model_ready(
        &self,
        query: Request<Envelope>,
    ) -> impl Future<Output = Result<bool>> + Send {
        async { self.metadata(query).await.map(|_| true) }
    }

    /// Whether the server takes calls. By default it does.
    fn is_server_ready(&self) -> impl Future<Output = bool> + Send {
        async { true }
    }
}

/// Answers the calls of both protocols, and gRPC's health check, with one [`Handler`].
///
/// A request that is malformed gets `InvalidArgument`, and one that is too long
/// `ResourceExhausted`. Neither reaches the handler. It is also a tower service, for a tonic
/// [`Server`] of your own with TLS or layers.
pub struct Service<H> {
    handler: Arc<H>,
    max_message_size: usize,
}

impl<H: Handler> Service<H> {
    /// A service that takes requests of up to 64 MiB.
    pub fn new(handler: H) -> Self {
        Self { handler: Arc::new(handler), max_message_size: 64 << 20 }
    }

    /// Caps the bytes of a request, both as it arrives and once it is decoded.
    #[must_use]
    pub fn max_message_size(self, bytes: usize) -> Self {
        Self { max_message_size: bytes.min(i32::MAX as usize), ..self }
    }

    /// Answers on `listener`, with settings for large tensors, until `shutdown` ends. Calls that
    /// have begun are finished first.
    ///
    /// # Errors
    ///
    /// If the listener fails.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), tonic::transport::Error> {
        let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
        Server::builder()
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME)
            .serve_with_incoming_shutdown(self, incoming, shutdown)
            .await
    }

    /// The calls as routes, for [`Server::add_routes`], to which other services can be added.
    pub fn routes(self) -> Routes {
        let paths =
            Protocol::ALL.iter().flat_map(|it| Call::ALL.iter().filter_map(|&call| it.path(call)));
        let mut router = Routes::default().into_axum_router();
        for path in HashSet::<_>::from_iter(paths) {
            router = router.route_service(path, self.clone());
        }
        router.into()
    }

    async fn answer<B>(&self, request: http::Request<B>) -> Result<(MetadataMap, Vec<Bytes>)>
    where
        B: http_body::Body<Data = Bytes, Error: Into<BoxError>>,
    {
        let unknown = || Status::unimplemented("this server has no such call");
        let (protocol, call) = Protocol::of_path(request.uri().path()).ok_or_else(unknown)?;
        let (metadata, mut extensions, body) = Request::from_http(request).into_parts();
        extensions.insert(protocol);
        let (incoming, _) =
            frames::receive(body, self.max_message_size, Code::InvalidArgument).await?;
        let (bytes, limits) = (incoming.into_message()?, self.limits());

        if call == Call::Predict {
            let received = protocol.read_request(&bytes, &limits).map_err(invalid)?;
            self.check_decoded_size(&received)?;
            let request = Message::decode(received, &bytes, &limits).map_err(invalid)?;
            drop(bytes);
            return self
                .predict(protocol, Request::from_parts(metadata, extensions, request))
                .await;
        }
        let query = protocol.read_query(call, &bytes, &limits).map_err(invalid)?;
        let request = Request::from_parts(metadata, extensions, query.clone());
        let health = |is_healthy| protocol.write_health(call, &query, is_healthy);
        let reply = match call {
            Call::Metadata => protocol
                .write_metadata(&query, &self.handler.metadata(request).await?)
                .map_err(internal)?,
            Call::ModelReady => health(self.handler.is_model_ready(request).await?),
            Call::ServerReady => health(self.handler.is_server_ready().await),
            Call::ServerLive => health(true),
            Call::ServerMetadata => Protocol::write_server_metadata(),
            _ => return Err(unknown()),
        };
        Ok((MetadataMap::new(), vec![reply.into()]))
    }

    async fn predict(
        &self,
        protocol: Protocol,
        request: Request<Message>,
    ) -> Result<(MetadataMap, Vec<Bytes>)> {
        let asked = request.get_ref().envelope.clone();
        let (metadata, mut reply, _) = self.handler.predict(request).await?.into_parts();
        if let Some(name) = asked.missing_output(reply.names()) {
            let name = String::from_iter(name.chars().take(300));
            return Err(Status::invalid_argument(format!("the model has no output {name:?}")));
        }
        let wanted = HashSet::<_>::from_iter(&asked.outputs);
        let is_wanted = |name: &String| wanted.is_empty() || wanted.contains(name);
        reply.tensors.retain(|(name, _)| is_wanted(name));

        let envelope = &mut reply.envelope;
        envelope.output_parameters.retain(|name, _| is_wanted(name));
        // A handler may have made its reply from the request.
        (envelope.outputs, envelope.input_parameters) = Default::default();
        envelope.id = asked.id;
        if envelope.model.is_empty() {
            envelope.model = asked.model;
        }
        let pieces = reply.encode(|envelope, outputs| protocol.write_response(envelope, outputs));
        Ok((metadata, pieces.map_err(internal)?))
    }

    /// A varint of one byte can become eight, and so can the place of an empty string.
    fn check_decoded_size(&self, request: &Received<'_>) -> Result<()> {
        let sizes = request
            .tensors
            .iter()
            .map(|(_, it)| it.len().saturating_mul(it.dtype().size().unwrap_or(8) as u64));
        match (sizes.fold(0, u64::saturating_add), self.max_message_size as u64) {
            (size, max) if size > max => Err(Status::resource_exhausted(format!(
                "the tensors take {size} bytes once decoded, and max_message_size is {max}"
            ))),
            _ => Ok(()),
        }
    }

    fn limits(&self) -> Limits {
        let size = self.max_message_size as u64;
        Limits::new().with(Limit::Expansion, size).with(Limit::Memory, size.max(1 << 20))
    }
}

impl<H: Handler, B> tower_service::Service<http::Request<B>> for Service<H>
where
    B: http_body::Body<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move {
            let mut response =
                service.answer(request).await.map_or_else(Status::into_http, success);
            response
                .headers_mut()
                .insert("grpc-accept-encoding", HeaderValue::from_static("identity"));
            Ok(response)
        })
    }
}

fn success((metadata, pieces): (MetadataMap, Vec<Bytes>)) -> http::Response<Body> {
    let mut trailers = HeaderMap::new();
    trailers.insert("grpc-status", (Code::Ok as i32).into());
    let mut response = http::Response::new(frames::body(pieces, Some(trailers)));
    *response.headers_mut() = metadata.into_headers();
    // A proxy hands on the metadata of another reply, which has that one's trailers.
    response.headers_mut().remove("grpc-status");
    response.headers_mut().insert(header::CONTENT_TYPE, frames::CONTENT_TYPE);
    response
}

impl<H> Clone for Service<H> {
    fn clone(&self) -> Self {
        Self { handler: self.handler.clone(), max_message_size: self.max_message_size }
    }
}

impl<H> std::fmt::Debug for Service<H> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Service")
            .field("max_message_size", &self.max_message_size)
            .finish_non_exhaustive()
    }
}
