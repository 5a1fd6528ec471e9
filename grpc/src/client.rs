use std::future::poll_fn;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, StatusCode, Uri, header};
use tensorwire::Limits;
use tensorwire::serving::Call;
use tokio::time::Instant;
use tonic::IntoRequest;
use tonic::body::Body;
use tonic::client::GrpcService;
use tonic::metadata::MetadataMap;
use tonic::transport::{Channel, Endpoint};

use crate::frames::{self, BoxError};
use crate::{Code, Envelope, Message, Metadata, Protocol, Request, Response, Result, Status};
use crate::{FRAME, WINDOW, internal, invalid};

/// Calls a server over a tonic channel. It is cheap to clone, and calls can overlap.
///
/// Each call takes a plain argument, or a [`Request`] around it with call metadata and a
/// [deadline](Request::set_timeout). A server's error arrives with its code and text. A reply that
/// is malformed is `Internal`, and one past a limit `ResourceExhausted`.
#[derive(Clone, Debug)]
pub struct Client<C = Channel> {
    channel: C,
    protocol: Protocol,
    max_message_size: usize,
    limits: Limits,
}

impl Client {
    /// Connects to an address such as `http://127.0.0.1:8500`, with settings for large tensors.
    ///
    /// # Errors
    ///
    /// If the address is no URL, or no server answers there.
    pub async fn connect(address: &str, protocol: Protocol) -> Result<Self> {
        let endpoint = Endpoint::from_shared(address.to_owned())
            .ok()
            .filter(|endpoint| endpoint.uri().scheme().is_some())
            .ok_or_else(|| {
                Status::invalid_argument("the address is no URL such as http://host:port")
            })?
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW)
            .max_frame_size(FRAME);
        Ok(Self::new(
            endpoint.connect().await.map_err(|error| Status::from_error(error.into()))?,
            protocol,
        ))
    }
}

impl<C> Client<C>
where
    C: GrpcService<Body, ResponseBody: http_body::Body<Data = Bytes, Error: Into<BoxError>>>
        + Clone,
{
    /// A client over your own channel, which may have TLS, interceptors or other layers.
    pub fn new(channel: C, protocol: Protocol) -> Self {
        Self { channel, protocol, max_message_size: i32::MAX as usize, limits: Limits::new() }
    }

    /// Refuses a longer reply. The default is protobuf's own limit, 2 GiB.
    #[must_use]
    pub fn max_message_size(self, bytes: usize) -> Self {
        Self { max_message_size: bytes.min(i32::MAX as usize), ..self }
    }

    /// Sets what reading a reply may take beyond its own bytes.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Runs a model. The reply has every output that the request's envelope asks for.
    pub async fn predict(&self, request: impl IntoRequest<Message>) -> Result<Response<Message>> {
        let (metadata, extensions, request) = request.into_request().into_parts();
        let pieces =
            request.encode(|envelope, inputs| self.protocol.write_request(envelope, inputs));
        let call = Request::from_parts(metadata, extensions, pieces.map_err(invalid)?);
        let (metadata, bytes, extensions) = self.call(Call::Predict, call).await?.into_parts();
        let received = self.protocol.read_response(&bytes, &self.limits);
        let reply =
            received.and_then(|it| Message::decode(it, &bytes, &self.limits)).map_err(internal)?;
        match request.envelope.missing_output(reply.names()) {
            Some(name) => Err(Status::internal(format!("the reply lacks the output {name:?}"))),
            None => Ok(Response::from_parts(metadata, reply, extensions)),
        }
    }

    /// The inputs and outputs of the model, version and signature that `query` names.
    pub async fn metadata(&self, query: impl IntoRequest<Envelope>) -> Result<Metadata> {
        let (query, reply) = self.ask(Call::Metadata, query.into_request()).await?;
        self.protocol.read_metadata(&query, &reply, &self.limits).map_err(internal)
    }

    /// Whether the model can be run. One that the server does not know cannot.
    pub async fn is_model_ready(&self, query: impl IntoRequest<Envelope>) -> Result<bool> {
        match self.is_healthy(Call::ModelReady, query.into_request()).await {
            Err(status) if status.code() == Code::NotFound => Ok(false),
            answer => answer,
        }
    }

    /// Whether the server takes calls.
    pub async fn is_server_ready(&self, request: impl IntoRequest<()>) -> Result<bool> {
        self.is_healthy(Call::ServerReady, about_no_model(request.into_request())).await
    }

    /// Whether the server is running at all.
    pub async fn is_server_live(&self, request: impl IntoRequest<()>) -> Result<bool> {
        self.is_healthy(Call::ServerLive, about_no_model(request.into_request())).await
    }

    async fn is_healthy(&self, call: Call, query: Request<Envelope>) -> Result<bool> {
        self.protocol.read_health(call, &self.ask(call, query).await?.1).map_err(internal)
    }

    async fn ask(&self, call: Call, query: Request<Envelope>) -> Result<(Envelope, Bytes)> {
        let (metadata, extensions, query) = query.into_parts();
        let pieces = vec![self.protocol.write_query(call, &query).map_err(invalid)?.into()];
        let reply = self.call(call, Request::from_parts(metadata, extensions, pieces)).await?;
        Ok((query, reply.into_inner()))
    }

    /// A channel's own timer stops when the reply's headers arrive, so this one covers its body too.
    async fn call(&self, call: Call, request: Request<Vec<Bytes>>) -> Result<Response<Bytes>> {
        let deadline = timeout_of(request.metadata()).and_then(|it| Instant::now().checked_add(it));
        let Some(deadline) = deadline else { return self.exchange(call, request).await };
        match tokio::time::timeout_at(deadline, self.exchange(call, request)).await {
            Ok(reply) if reply.is_ok() || Instant::now() < deadline => reply,
            _ => Err(Status::deadline_exceeded("the deadline has passed")),
        }
    }

    async fn exchange(&self, call: Call, request: Request<Vec<Bytes>>) -> Result<Response<Bytes>> {
        let (metadata, extensions, pieces) = request.into_parts();
        let mut request = http::Request::new(frames::body(pieces, None));
        *request.uri_mut() =
            Uri::from_static(self.protocol.path(call).expect("both protocols have it"));
        (*request.method_mut(), *request.version_mut()) = (Method::POST, http::Version::HTTP_2);
        (*request.headers_mut(), *request.extensions_mut()) = (metadata.into_headers(), extensions);
        request.headers_mut().insert(header::TE, HeaderValue::from_static("trailers"));
        request.headers_mut().insert(header::CONTENT_TYPE, frames::CONTENT_TYPE);

        let (mut channel, failed) =
            (self.channel.clone(), |error: C::Error| Status::from_error(error.into()));
        poll_fn(|context| channel.poll_ready(context)).await.map_err(failed)?;
        let (mut head, body) = channel.call(request).await.map_err(failed)?.into_parts();
        check_head(head.status, &head.headers)?;
        let (incoming, trailers) =
            frames::receive(body, self.max_message_size, Code::Internal).await?;
        head.headers.extend(trailers);
        match Status::from_header_map(&head.headers) {
            Some(status) if status.code() != Code::Ok => Err(status),
            Some(_) => Ok(Response::from_parts(
                MetadataMap::from_headers(head.headers),
                incoming.into_message()?,
                head.extensions,
            )),
            None => Err(Status::internal("the reply ended without a status")),
        }
    }
}

fn about_no_model(request: Request<()>) -> Request<Envelope> {
    let (metadata, extensions, ()) = request.into_parts();
    Request::from_parts(metadata, extensions, Envelope::default())
}

/// Reads back what [`Request::set_timeout`] has written.
fn timeout_of(metadata: &MetadataMap) -> Option<Duration> {
    let text = metadata.get("grpc-timeout")?.to_str().ok()?;
    let (count, unit) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let unit = match unit {
        "H" => Duration::from_secs(3600),
        "M" => Duration::from_secs(60),
        "S" => Duration::from_secs(1),
        "m" => Duration::from_millis(1),
        "u" => Duration::from_micros(1),
        "n" => Duration::from_nanos(1),
        _ => return None,
    };
    unit.checked_mul(count.parse().ok()?)
}

/// A proxy or a web server answers with an HTTP status, for which gRPC has a table of codes.
fn check_head(http: StatusCode, headers: &HeaderMap) -> Result<()> {
    let code = match (Status::from_header_map(headers), http.as_u16()) {
        (Some(status), _) if status.code() != Code::Ok => return Err(status),
        (_, 200) => return Ok(()),
        (_, 400) => Code::Internal,
        (_, 401) => Code::Unauthenticated,
        (_, 403) => Code::PermissionDenied,
        (_, 404) => Code::Unimplemented,
        (_, 429 | 502..=504) => Code::Unavailable,
        _ => Code::Unknown,
    };
    Err(Status::new(code, format!("the server answered with HTTP status {http}")))
}
