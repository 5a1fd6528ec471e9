//! The client against the service, on loopback. `peers/` holds both to other programs.

use std::convert::Infallible;
use std::future::{Ready, pending, ready};
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use tensorwire::DType;
use tensorwire_grpc::{
    Client, Code, Envelope, Handler, Message, Metadata, Parameter, Protocol, Request, Response,
    Result, Service, Status, Tensor, TensorSpec, Version,
};
use tokio::net::TcpListener;
use tonic::body::Body;
use tonic::transport::{Channel, Server, server::TcpIncoming};

/// What it does depends on the model's name.
struct Models;

impl Handler for Models {
    async fn predict(&self, request: Request<Message>) -> Result<Response<Message>> {
        match &*request.get_ref().envelope.model {
            "echo" => Ok(request.into_inner().into()),
            "whoami" => {
                let token = request.metadata().get("authorization").cloned();
                let protocol = request.extensions().get::<Protocol>().unwrap().name();
                let mut reply = Response::new(
                    Message::default().with("protocol", Tensor::from_strings(&[protocol], &[])?),
                );
                reply.metadata_mut().insert("seen", token.unwrap());
                Ok(reply)
            }
            "slow" => pending().await,
            "panics" => panic!("on purpose"),
            _ => Err(Status::not_found("no such model: \u{e9}")),
        }
    }

    async fn metadata(&self, query: Request<Envelope>) -> Result<Metadata> {
        let specs = vec![TensorSpec::new("x", DType::F32, &[-1, 4])];
        match &*query.get_ref().model {
            "echo" => Ok(Metadata::new("echo", specs.clone(), specs)),
            _ => Err(Status::not_found("no such model")),
        }
    }
}

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    (listener, address)
}

async fn start(service: Service<Models>) -> String {
    let (listener, address) = listen().await;
    tokio::spawn(service.serve(listener, pending()));
    address
}

async fn clients(address: &str) -> [Client; 2] {
    let connect = async |protocol| Client::connect(address, protocol).await.unwrap();
    [connect(Protocol::Tf).await, connect(Protocol::Kserve).await]
}

fn floats(len: usize) -> Tensor {
    Tensor::new(Vec::from_iter((0..len).map(|i| i as f32)), &[len as u64]).unwrap()
}

fn every_dtype() -> Message {
    use DType::*;
    let mut message = Message::new("echo");
    for dtype in [Bool, U8, U16, U32, U64, I8, I16, I32, I64, F16, BF16, F32, F64] {
        let bytes = (0..6 * dtype.size().unwrap() as u8)
            .map(|i| if dtype == Bool { i % 2 } else { i.wrapping_mul(37) });
        message = message
            .with(dtype.name(), Tensor::from_bytes(dtype, Vec::from_iter(bytes), &[2, 3]).unwrap());
    }
    let strings = [&b""[..], b"\xff\0", &[7; 100_000]];
    message.with("string", Tensor::from_strings(&strings, &[1, 3]).unwrap())
}

fn assert_same(sent: &Message, got: &Message) {
    assert_eq!(got.tensors.len(), sent.tensors.len());
    for (name, sent) in &sent.tensors {
        let got = got.get(name).unwrap();
        assert_eq!(
            (got.dtype(), got.shape(), got.bytes()),
            (sent.dtype(), sent.shape(), sent.bytes())
        );
        assert!(got.strings().into_iter().flatten().eq(sent.strings().into_iter().flatten()));
    }
}

/// `peers/` runs this against Triton, and against a server on TF Serving's stubs.
#[tokio::test]
#[ignore = "needs ECHO_ADDRESS and ECHO_PROTOCOL"]
async fn another_programs_server_echoes_every_dtype() {
    let [address, protocol] =
        ["ECHO_ADDRESS", "ECHO_PROTOCOL"].map(|name| std::env::var(name).unwrap());
    let client = Client::connect(&address, protocol.parse().unwrap()).await.unwrap();
    let mut sent = every_dtype();
    assert_same(&sent, client.predict(sent.clone()).await.unwrap().get_ref());
    sent.tensors =
        vec![("float32".into(), Tensor::new(vec![1.5f32; 2 << 20], &[2, 1 << 20]).unwrap())];
    sent.envelope.outputs = vec!["float32".into()];
    assert_same(&sent, client.predict(sent.clone()).await.unwrap().get_ref());

    let metadata = client.metadata(Envelope::new("echo")).await.unwrap();
    assert!(metadata.inputs.contains(&TensorSpec::new("bfloat16", DType::BF16, &[-1, -1])));
    assert_eq!((metadata.versions, metadata.outputs.len()), (vec![Version::Number(1)], 14));
    assert!(client.is_model_ready(Envelope::new("echo")).await.unwrap());
    assert!(!client.is_model_ready(Envelope::new("other")).await.unwrap());
    let error = client.predict(Message::new("other")).await.unwrap_err();
    assert!(error.code() == Code::NotFound && error.message().contains("other"), "{error}");
}

#[tokio::test]
async fn every_dtype_comes_back_and_outlives_its_call() {
    let large = floats(5 << 20);
    let part = Tensor::from_bytes(DType::F32, large.bytes().unwrap().slice(4..400_004), &[100_000])
        .unwrap();
    let sent = every_dtype().with("large", large).with("part", part).with("empty", floats(0));
    for client in clients(&start(Service::new(Models)).await).await {
        let got = client.predict(sent.clone()).await.unwrap().into_inner();
        assert_same(&sent, &got);
        let large = got.get("large").unwrap().clone();
        drop((got, client));
        assert_eq!(large.view::<f32>().unwrap().as_slice().unwrap()[12_345], 12_345.0);
    }
}

#[tokio::test]
async fn the_envelope_and_the_call_metadata_travel() {
    let [tf, kserve] = clients(&start(Service::new(Models)).await).await;
    let mut sent = Message::new("echo").with("a", floats(1)).with("b", floats(2));
    (sent.envelope.version, sent.envelope.outputs) =
        (Some(Version::Label("stable".into())), vec!["b".into()]);
    for (client, name) in [(&tf, "tf"), (&kserve, "kserve")] {
        let got = client.predict(sent.clone()).await.unwrap().into_inner();
        assert_eq!(
            (got.tensors.len(), &*got.tensors[0].0, got.envelope.version),
            (1, "b", sent.envelope.version.clone())
        );

        let mut request = Request::new(Message::new("whoami"));
        request.metadata_mut().insert("authorization", "Bearer dummy".parse().unwrap());
        let reply = client.predict(request).await.unwrap();
        assert_eq!(reply.metadata().get("seen").unwrap(), "Bearer dummy");
        assert_eq!(reply.get_ref().envelope.model, "whoami");
        assert!(reply.get_ref().get("protocol").unwrap().strings().unwrap().eq([name.as_bytes()]));
    }
    sent.envelope.id = "7".into();
    sent.envelope.parameters.insert("seed".into(), Parameter::Signed(-1));
    let got = kserve.predict(sent.clone()).await.unwrap().into_inner().envelope;
    assert_eq!((&*got.id, &got.parameters), ("7", &sent.envelope.parameters));
    assert_eq!(tf.predict(sent).await.unwrap_err().code(), Code::InvalidArgument);
}

#[tokio::test]
async fn metadata_and_health_are_answered_through_routes_too() {
    let (listener, address) = listen().await;
    let server = Server::builder().add_routes(Service::new(Models).routes());
    tokio::spawn(server.serve_with_incoming(TcpIncoming::from(listener)));
    for client in clients(&address).await {
        assert_eq!(
            client.metadata(Envelope::new("echo")).await.unwrap().inputs[0].shape,
            Some(vec![None, Some(4)])
        );
        assert_eq!(
            client.metadata(Envelope::new("other")).await.unwrap_err().code(),
            Code::NotFound
        );
        assert!(client.is_model_ready(Envelope::new("echo")).await.unwrap());
        assert!(!client.is_model_ready(Envelope::new("other")).await.unwrap());
        assert!(
            client.is_server_ready(()).await.unwrap() && client.is_server_live(()).await.unwrap()
        );
    }
}

#[tokio::test]
async fn each_failure_has_its_code_and_the_service_goes_on() {
    for client in clients(&start(Service::new(Models).max_message_size(1 << 20)).await).await {
        let mut slow = Request::new(Message::new("slow"));
        slow.set_timeout(Duration::from_millis(20));
        let mut filtered = Message::new("echo");
        filtered.envelope.outputs.push("y".into());
        for (request, code, text) in [
            (Request::new(Message::new("other")), Code::NotFound, "no such model: \u{e9}"),
            (Request::new(filtered), Code::InvalidArgument, "no output \"y\""),
            (
                Request::new(Message::new("echo").with("x", floats(1 << 18))),
                Code::ResourceExhausted,
                "max_message_size is 1048576",
            ),
            (
                Request::new(Message::new("echo").with("x", floats(1 << 23))),
                Code::ResourceExhausted,
                "max_message_size is 1048576",
            ),
            (
                Request::new(
                    Message::new("echo")
                        .with("x", Tensor::from_strings(&vec![""; 200_000], &[200_000]).unwrap()),
                ),
                Code::ResourceExhausted,
                "once decoded",
            ),
            (slow, Code::DeadlineExceeded, "deadline"),
        ] {
            let error = client.predict(request).await.unwrap_err();
            assert!(error.code() == code && error.message().contains(text), "{error}");
        }
        assert!(client.predict(Message::new("panics")).await.is_err());
        let fine = Message::new("echo").with("x", floats(100));
        let error = client.clone().max_message_size(99).predict(fine.clone()).await.unwrap_err();
        assert_eq!(error.code(), Code::ResourceExhausted);
        assert_same(&fine, client.predict(fine.clone()).await.unwrap().get_ref());
    }
}

fn framed(message: &[u8]) -> Bytes {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat().into()
}

#[tokio::test]
async fn a_bad_request_gets_invalid_argument() {
    let address = start(Service::new(Models)).await;
    let mut channel = Channel::from_shared(address).unwrap().connect().await.unwrap();
    let (tf, kserve) = (
        "/tensorflow.serving.PredictionService/Predict",
        "/inference.GRPCInferenceService/ModelInfer",
    );
    for (path, body, text) in [
        (kserve, framed(b"\x2a\x0c\x0a\x01x\x12\x04FP32\x1a\x01\x02\x3a\x01\0"), "takes 8 bytes, but 1 are stored"),
        (kserve, framed(b"\x1f\x8b\x08\0"), "wire type 7"),
        (kserve, framed(b"abc").slice(..6), "ends after 1 of 3 bytes"),
        // A float tensor of 2^30 zeros, none of which is stored.
        (tf, framed(b"\x12\x11\x0a\x01x\x12\x0c\x08\x01\x12\x08\x12\x06\x08\x80\x80\x80\x80\x04"), "expansion limit"),
        // One int64, as a varint of eleven bytes.
        (tf, framed(b"\x12\x14\x0a\x01x\x12\x0f\x08\x09\x52\x0b\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\0"), "varint"),
    ] {
        let request = http::Request::post(path).body(Body::new(Full::new(body))).unwrap();
        std::future::poll_fn(|it| tower_service::Service::poll_ready(&mut channel, it)).await.unwrap();
        let reply = tower_service::Service::call(&mut channel, request).await.unwrap();
        let status = Status::from_header_map(reply.headers()).unwrap();
        assert!(status.code() == Code::InvalidArgument && status.message().contains(text), "{status}");
    }
    assert!(Client::new(channel, Protocol::Tf).predict(Message::new("echo")).await.is_ok());
}

/// A channel that gives one reply to everything: an HTTP status, a body and a gRPC status.
#[derive(Clone)]
struct Fixed(u16, Bytes, Option<&'static str>);

impl tower_service::Service<http::Request<Body>> for Fixed {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = Ready<Result<Self::Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: http::Request<Body>) -> Self::Future {
        let status = self.2;
        let body = Full::new(self.1.clone()).with_trailers(async move {
            if status == Some("never") {
                pending::<()>().await;
            }
            Some(Ok(http::HeaderMap::from_iter([(
                "grpc-status".parse().unwrap(),
                status?.parse().unwrap(),
            )])))
        });
        ready(Ok(http::Response::builder().status(self.0).body(Body::new(body)).unwrap()))
    }
}

#[tokio::test]
async fn a_bad_reply_is_an_error_that_says_why() {
    for (reply, code, text) in [
        (
            Fixed(200, framed(b"\x2a\x0c\x0a\x01y\x12\x04FP32\x1a\x01\x02\x32\x01\0"), Some("0")),
            Code::Internal,
            "tensor \"y\": float32 of shape [2] takes 8 bytes",
        ),
        (Fixed(200, framed(b""), Some("0")), Code::Internal, "lacks the output \"y\""),
        (Fixed(200, framed(b""), None), Code::Internal, "without a status"),
        (Fixed(200, framed(b"abc").slice(..6), Some("14")), Code::Unavailable, ""),
        (Fixed(200, framed(b""), Some("never")), Code::DeadlineExceeded, ""),
        (Fixed(503, "<html>".into(), None), Code::Unavailable, "HTTP status 503"),
    ] {
        let mut request = Request::new(Message::new("m"));
        request.get_mut().envelope.outputs.push("y".into());
        request.set_timeout(Duration::from_millis(if code == Code::DeadlineExceeded {
            20
        } else {
            60_000
        }));
        let error = Client::new(reply, Protocol::Kserve).predict(request).await.unwrap_err();
        assert!(error.code() == code && error.message().contains(text), "{error}");
    }
}

#[tokio::test]
async fn typed_values_are_decoded() {
    let reply =
        Fixed(200, framed(include_bytes!("../../testdata/tf/predict-response.pb")), Some("0"));
    let got =
        Client::new(reply, Protocol::Tf).predict(Message::new("m")).await.unwrap().into_inner();
    assert_eq!(got.get("classes").unwrap().view::<i64>().unwrap().as_slice(), Some(&[2, 0][..]));
}
