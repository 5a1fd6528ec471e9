//! Where credentials go, and where they do not.

use tensorwire::Options;
use tensorwire_remote::Remote;
use tensorwire_testing::testdata;

use crate::open;
use crate::server::{Reply, Request, Server, answer, answer_as_hub};

const MODEL: &str = "mlp.onnx";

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

#[test]
fn a_token_stays_home_however_often_another_host_redirects() {
    for hops in 1..9 {
        let other = Server::new(move |request| match request.path[1..].parse() {
            Ok(hop @ 1u32..) => Reply::new(307, "").with("location", hop - 1),
            _ => answer(&testdata::path(""), &Request { path: MODEL.into(), ..request.clone() }),
        });
        let location = format!("{}/{hops}", other.url);
        let home = Server::new(move |_| Reply::new(302, "").with("location", &location));
        let (case, token) = (testdata::case(MODEL), ("token", "dummysecret"));
        case.check(open(&format!("{}/m.onnx?signature=dummysecret", home.url), &[token]));
        case.check(open("hf://owner/name/m.onnx", &[("endpoint", &home.url), token]));
        assert!(!format!("{:?}", other.take()).contains("dummysecret"));
    }
}

#[test]
fn a_token_does_not_follow_a_listing_to_another_host() {
    for (status, header, form) in [(302, "location", "URL"), (200, "link", "<URL>; rel=next")] {
        let other = Server::new(|_| Reply::new(200, r#"[{"type": "file", "path": "mlp.onnx"}]"#));
        let target = form.replace("URL", &other.url);
        let home = Server::new(move |request| match request.range() {
            Some(_) => answer_as_hub(&testdata::path(""), request),
            None => Reply::new(status, "[]").with(header, &target),
        });
        let options = [("endpoint", &*home.url), ("token", "dummysecret")];
        testdata::case(MODEL).check(open("hf://owner/name", &options));
        let (requests, _) = other.take();
        assert!(!requests.is_empty() && !format!("{requests:?}").contains("dummysecret"));
    }
}

#[test]
fn a_request_for_credentials_follows_no_redirect_and_its_reply_is_never_shown() {
    let other = Server::new(|_| Reply::new(404, ""));
    for status in [200, 307, 400] {
        let location = other.url.clone();
        let login =
            Server::new(move |_| Reply::new(status, "dummysecret").with("location", &location));
        let options = [
            ("endpoint", &*other.url),
            ("authority_host", &login.url),
            ("account_name", "dummy"),
            ("client_id", "dummy"),
            ("tenant_id", "dummy"),
            ("client_secret", "dummysecret"),
        ];
        let error = open("az://b/m.onnx", &options).unwrap_err();
        let told = format!("{error} {error:?}");
        assert!(told.contains("cannot get credentials") && !told.contains("dummysecret"), "{told}");
        assert!(!login.take().0.is_empty() && other.take().0.is_empty());
    }
}
