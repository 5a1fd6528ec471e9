//! Each kind of store gives what the disk gives.

use std::fs;

use tensorwire::{ErrorKind, Options};
use tensorwire_remote::Remote;
use tensorwire_testing::testdata::{self, cases};
use tensorwire_testing::wire::{message, onnx};

use crate::open;
use crate::server::{Reply, Request, Server, answer, answer_as_hub};

fn check_every_file(prefix: &str, options: &[(&str, &str)]) {
    for case in cases() {
        let remote = Remote::new(&format!("{prefix}/{}", case.name), options.iter().copied());
        case.check(remote.unwrap().open_model(&case.options().checksums(true)));
    }
}

#[test]
fn s3() {
    let server = Server::of(testdata::path(".."));
    for range_size in ["8388608", "1000"] {
        for case in cases() {
            let remote =
                server.s3(&format!("testdata/{}", case.name), &[("range_size", range_size)]);
            case.check(remote.open_model(&case.options().checksums(true)));
        }
    }
}

#[test]
fn gcs() {
    let server = Server::of(testdata::path(".."));
    check_every_file("gs://testdata", &[("base_url", &server.url), ("bearer_token", "dummy")]);
    assert!(server.take().0.iter().all(|it| it.headers["authorization"] == "Bearer dummy"));
}

#[test]
fn azure() {
    let server = Server::of(testdata::path(".."));
    let options =
        [("endpoint", &*server.url), ("account_name", "dummy"), ("access_key", "ZHVtbXk=")];
    check_every_file("az://testdata", &options);
}

#[test]
fn the_hub() {
    let server = Server::new(|request| answer_as_hub(&testdata::path(""), request));
    check_every_file("hf://owner/name", &[("endpoint", &server.url), ("token", "dummy")]);
}

#[test]
fn a_web_server_cannot_list_but_has_prefixes_shards_and_external_data() {
    let server = Server::of(testdata::path(""));
    for name in ["checkpoints/partitioned", "onnx/external.onnx"] {
        testdata::case(name).check(open(&format!("{}/{name}", server.url), &[]));
    }
    assert!(server.take().0.iter().all(|it| !it.headers.contains_key("authorization")));
    assert!(open(&format!("{}/checkpoints/", server.url), &[]).is_err());
}

#[test]
fn a_bucket_that_may_not_be_listed_still_opens_by_name() {
    // Without the right to list, S3 says 403 for what is not there.
    let server = Server::new(|request| match answer(&testdata::path(".."), request) {
        Reply { status: 200 | 404, .. } => Reply::new(403, ""),
        reply => reply,
    });
    for name in ["checkpoints/partitioned", "onnx/external.onnx"] {
        testdata::case(name).check(server.open(&format!("testdata/{name}")));
    }
}

#[test]
fn a_folder_with_more_than_a_page_under_it_is_listed_by_levels() {
    let server = Server::new(|request| {
        match request.query.contains_key("list-type") && !request.query.contains_key("delimiter") {
            true => Reply::new(
                200,
                "<ListBucketResult><NextContinuationToken>1</NextContinuationToken></ListBucketResult>",
            ),
            false => answer(&testdata::path(".."), request),
        }
    });
    check_every_file("s3://testdata", &[("endpoint", &server.url), ("skip_signature", "true")]);
}

#[test]
fn a_key_can_have_any_character() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    fs::copy(testdata::path("mlp.onnx"), folder.path().join("b/50% [é]#1~+.onnx")).unwrap();
    let (server, case) = (Server::of(folder.path()), testdata::case("mlp.onnx"));
    case.check(server.open("b/50% [é]#1~+.onnx"));
    case.check(open(&format!("{}/b/50%25%20[é]%231~+.onnx", server.url), &[]));
}

#[test]
fn a_model_names_nothing_outside_its_folder() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join("b/model")).unwrap();
    fs::write(folder.path().join("b/secret"), [0; 4]).unwrap();
    let server = Server::of(folder.path());
    let elsewhere = format!("{}/b/secret", server.url);
    for location in
        ["../secret", "/b/secret", "%2e%2e/secret", "..%2fsecret", "..\\secret", &elsewhere]
    {
        let location = message().bytes(1, "location").bytes(2, location);
        let tensor = onnx::tensor("w", onnx::FLOAT, &[1]).bytes(13, location).int(14, 1);
        let model = onnx::header().raw(tensor.inside(&[onnx::GRAPH, onnx::INITIALIZER]));
        fs::write(folder.path().join("b/model/m.onnx"), &*model).unwrap();
        for model in
            [server.open("b/model/m.onnx"), open(&format!("{}/b/model/m.onnx", server.url), &[])]
        {
            let error = model.and_then(|model| model.tensor("w").map(drop)).unwrap_err();
            assert!(matches!(error.kind(), ErrorKind::Forbidden | ErrorKind::Io), "{error}");
        }
        let is_inside = |path: &str| path.starts_with("/b/model/") && !path.contains("/../");
        assert!(
            server
                .take()
                .0
                .iter()
                .all(|it| is_inside(&it.path) || it.query.contains_key("list-type"))
        );
    }
}

#[test]
fn it_can_be_used_inside_a_runtime() {
    let server = Server::of(testdata::path(".."));
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    runtime.block_on(async { testdata::case("mlp").check(server.open("testdata/mlp")) });
}

#[test]
fn a_bucket_in_another_region_is_asked_again() {
    let server =
        Server::new(|request| match request.headers["authorization"].contains("/eu-west-3/") {
            true => answer(&testdata::path(".."), request),
            false => Reply::new(301, "").with("x-amz-bucket-region", "eu-west-3"),
        });
    testdata::case("mlp").check(server.open("testdata/mlp"));
}

#[test]
fn a_bad_url_or_option_is_refused_before_any_request() {
    let refusal = |url, options: &[(&str, &str)]| {
        Remote::new(url, options.iter().copied()).unwrap_err().to_string()
    };
    assert!(refusal("ftp://127.0.0.1/a", &[]).contains("starts with s3"));
    assert!(refusal("s3://", &[]).contains("BUCKET"));
    assert!(refusal("hf://owner", &[]).contains("OWNER/REPOSITORY"));
    assert!(refusal("s3://b/a", &[("regoin", "x")]).contains("regoin"));
    assert!(refusal("s3://b/a", &[("timeout", "soon")]).contains("timeout"));
}

#[test]
fn an_empty_object_is_an_empty_file() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    let url = format!("{}/empty", Server::of(folder.path()).url);
    let on_disk = Options::new().open(folder.path().join("empty")).unwrap_err();
    assert_eq!(open(&url, &[]).unwrap_err().kind(), on_disk.kind());
}

#[test]
fn the_escapes_in_a_url_are_sent_as_they_were_given() {
    let folder = "/resolve/refs%2Fpr%2f1%2B+";
    let server = Server::new(move |request| match request.target.strip_prefix(folder) {
        Some(path) => {
            answer(&testdata::path(""), &Request { path: path.into(), ..request.clone() })
        }
        None => Reply::new(404, ""),
    });
    for name in ["mlp.onnx", "checkpoints/partitioned", "onnx/external.onnx"] {
        testdata::case(name).check(open(&format!("{}{folder}/{name}", server.url), &[]));
    }
}
