//! Where credentials go, and where they do not.

use tensorwire::Options;
use tensorwire_remote::Remote;
use tensorwire_testing::testdata;

use crate::open;
use crate::server::{Reply, Server, answer};

/// A server that sends every request on to another, and that one.
fn redirecting() -> (Server, Server) {
    let other = Server::of(testdata::path(""));
    let location = format!("{}/mlp.onnx", other.url);
    (Server::new(move |_| Reply::new(302, "").with("location", &location)), other)
}

#[test]
fn neither_a_token_nor_a_query_follows_a_redirect() {
    let (first, other) = redirecting();
    let (case, token) = (testdata::case("mlp.onnx"), ("token", "dummysecret"));
    case.check(open(&format!("{}/m.onnx?signature=dummysecret", first.url), &[token]));
    case.check(open("hf://owner/name/m.onnx", &[("endpoint", &first.url), token]));
    assert!(first.take().0.iter().all(|it| it.headers["authorization"] == "Bearer dummysecret"));
    assert!(!format!("{:?}", other.take()).contains("dummysecret"));
}

#[test]
fn a_signed_request_follows_no_redirect() {
    let (first, other) = redirecting();
    let remote = first.s3("b/m.onnx", &[("session_token", "dummysecret")]);
    assert!(remote.open_model(&Options::new()).unwrap_err().to_string().contains("redirects"));
    assert!(other.take().0.is_empty());
}

#[test]
fn a_presigned_url_opens_one_file_and_is_never_shown() {
    let server = Server::of(testdata::path(""));
    let url = format!("{}/onnx/external.onnx?signature=dummysecret", server.url);
    let remote = Remote::new(&url, [("token", "dummysecret")]).unwrap();
    let model = remote.open_model(&Options::new()).unwrap();
    let error = model.entries().find_map(|entry| entry.tensor().err()).unwrap();
    assert!(error.to_string().contains("opens one file"), "{error}");
    assert!(
        !format!("{remote:?} {model:?} {error:?} {:?}", remote.versions()).contains("dummysecret")
    );
    let (requests, _) = server.take();
    assert!(
        requests
            .iter()
            .all(|it| it.path == "/onnx/external.onnx" && it.query["signature"] == "dummysecret")
    );
}

#[test]
fn a_url_with_a_password_is_refused_without_showing_it() {
    let error = Remote::new("http://user:dummysecret@127.0.0.1/m.onnx", [("", ""); 0]).unwrap_err();
    assert!(!error.to_string().contains("dummysecret"));
}

#[test]
fn an_option_that_cannot_be_a_header_is_an_error() {
    let server = Server::new(|request| answer(&testdata::path(".."), request));
    for key in ["access_key_id", "session_token", "region", "endpoint"] {
        let options = [
            ("endpoint", &*server.url),
            ("access_key_id", "dummy"),
            ("secret_access_key", "dummy"),
            (key, "dummysecret\n\0"),
        ];
        let error = Remote::new("s3://testdata/mlp.onnx", options).unwrap_err().to_string();
        assert!(error.contains(key) && !error.contains("dummysecret"), "{error}");
    }
}
