//! A listing is whole, or it is an error: never a missing file or an empty folder.

use std::{fs, io};

use tempfile::TempDir;
use tensorwire::{Error, ErrorKind, Model, Result, Store};
use tensorwire_testing::testdata;

use crate::open;
use crate::server::{Reply, Request, Server, answer, answer_as_hub};

const STORES: [&str; 4] = ["s3://b", "gs://b", "az://b", "hf://owner/name"];
const MODEL: &str = "mlp.onnx";

/// A folder with the bucket `b`, which holds a copy of the model at each of `keys`.
fn bucket(keys: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for path in keys.iter().map(|key| folder.path().join("b").join(key)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::copy(testdata::path(MODEL), path).unwrap();
    }
    folder
}

/// Opens `path` in `store`. `spoil` gets the right reply to each request for a listing.
fn open_spoiled(
    (store, path): (&str, &str),
    folder: &TempDir,
    spoil: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
) -> Result<Model> {
    let (folder, is_hub) = (folder.path().to_owned(), store.starts_with("hf"));
    let server = Server::new(move |request| {
        let right = match is_hub {
            true => answer_as_hub(&folder.join("b"), request),
            false => answer(&folder, request),
        };
        if request.range().is_some() { right } else { spoil(request, right) }
    });
    let url = &*server.url;
    let options = match &store[..2] {
        "s3" => vec![("endpoint", url), ("access_key_id", "a"), ("secret_access_key", "b")],
        "gs" => vec![("base_url", url), ("bearer_token", "dummysecret")],
        "az" => vec![("endpoint", url), ("account_name", "a"), ("sas_key", "sig=dummysecret")],
        _ => vec![("endpoint", url), ("token", "dummysecret")],
    };
    open(&format!("{store}{path}"), &[&options[..], &[("retries", "1")]].concat())
}

#[track_caller]
fn assert_fails(opened: Result<Model>, words: &str) {
    let error: Error = opened.unwrap_err();
    let told = format!("{error} {error:?}");
    assert!(told.contains(words) && !told.contains("dummysecret"), "{words}: {told}");
    assert_eq!(error.kind(), ErrorKind::Io, "{error}");
    let cause = std::error::Error::source(&error).unwrap().downcast_ref::<io::Error>();
    assert_ne!(cause.unwrap().kind(), io::ErrorKind::NotFound, "{error}");
}

fn edit(reply: Reply, from: &str, to: &str) -> Reply {
    Reply { body: String::from_utf8_lossy(&reply.body).replacen(from, to, 1).into(), ..reply }
}

/// A page with no entries, which names the page `token` as the next.
fn empty_page(store: &str, request: &Request, token: &str) -> Reply {
    match &store[..2] {
        "hf" => Reply::new(200, "[]").with(
            "link",
            format!("</first>; rel=\"prev\", <{}?cursor={token}>; rel=\"next\"", request.path),
        ),
        "az" => Reply::new(
            200,
            format!(
                "<EnumerationResults><Blobs/><NextMarker>{token}</NextMarker></EnumerationResults>"
            ),
        ),
        _ => Reply::new(
            200,
            format!(
                "<ListBucketResult><IsTruncated>true</IsTruncated>\
                 <NextContinuationToken>{token}</NextContinuationToken></ListBucketResult>"
            ),
        ),
    }
}

fn is_first_page(request: &Request) -> bool {
    ["cursor", "marker", "continuation-token"].iter().all(|it| !request.query.contains_key(*it))
}

#[test]
fn a_failed_listing_is_an_error_that_names_the_cause() {
    type Spoil = fn(Reply) -> Reply;
    let faults: [(Spoil, &str); 8] = [
        (|_| Reply::new(403, "dummysecret"), "HTTP 403"),
        (|_| Reply::new(400, "dummysecret"), "HTTP 400"),
        (|_| Reply::new(500, "dummysecret"), "HTTP 500"),
        (|_| Reply::new(200, ""), "garbled"),
        (|_| Reply::new(200, "<html><body>dummysecret</body></html>"), "garbled"),
        (|_| Reply::new(200, "<Error><Code>dummysecret</Code></Error>"), "garbled"),
        (|it| Reply::new(200, &it.body[..it.body.len() - 1]), "garbled"),
        (|it| it.with("content-length", 1 << 20), "connection has failed"),
    ];
    let folder = bucket(&["run/m.onnx"]);
    for store in STORES {
        for (spoil, words) in faults {
            for path in ["", "/run", "/run/"] {
                assert_fails(open_spoiled((store, path), &folder, move |_, it| spoil(it)), words);
            }
        }
    }
}

#[test]
fn a_subfolder_that_cannot_be_listed_does_not_leave_another_model_as_the_only_one() {
    let folder = bucket(&["run/open/m.onnx", "run/shut/m.onnx"]);
    for store in STORES {
        let spoil = |request: &Request, right| {
            let is_survey =
                !request.path.contains("/tree/") && !request.query.contains_key("delimiter");
            let is_shut = format!("{} {:?}", request.path, request.query).contains("shut");
            if is_survey || is_shut { Reply::new(403, "") } else { right }
        };
        assert_fails(open_spoiled((store, "/run"), &folder, spoil), "HTTP 403");
    }
}

#[test]
fn a_busy_server_is_asked_for_its_listing_again() {
    let folder = bucket(&["m.onnx"]);
    for store in STORES {
        let busy = |request: &Request, right| match request.number {
            0 => Reply::new(429, "").with("retry-after", 0),
            _ => right,
        };
        testdata::case(MODEL).check(open_spoiled((store, ""), &folder, busy));
    }
}

#[test]
fn every_page_is_read_and_a_failed_or_repeated_one_is_an_error() {
    let folder = bucket(&["run/m.onnx"]);
    for store in STORES {
        let with_second_page = |second: fn(&str, &Request, Reply) -> Reply| {
            open_spoiled((store, "/run"), &folder, move |request, right| {
                match is_first_page(request) {
                    true => empty_page(store, request, "2"),
                    false => second(store, request, right),
                }
            })
        };
        testdata::case(MODEL).check(with_second_page(|_, _, right| right));
        assert_fails(with_second_page(|_, _, _| Reply::new(403, "")), "HTTP 403");
        assert_fails(with_second_page(|_, _, _| Reply::new(404, "")), "HTTP 404");
        assert_fails(with_second_page(|store, it, _| empty_page(store, it, "2")), "pages");
        let endless = |store: &str, it: &Request, _| empty_page(store, it, &it.number.to_string());
        assert_fails(with_second_page(endless), "pages");
    }
}

#[test]
fn an_empty_token_ends_a_listing_unless_it_is_truncated() {
    let folder = bucket(&["run/m.onnx"]);
    let ending_in = |store, root: &'static str, end: &'static str| {
        let spoil = move |_: &Request, right| edit(right, root, &format!("{end}{root}"));
        open_spoiled((store, "/run"), &folder, spoil)
    };
    let (case, root) = (testdata::case(MODEL), "</ListBucketResult>");
    case.check(ending_in("s3://b", root, "<NextContinuationToken></NextContinuationToken>"));
    case.check(ending_in("az://b", "</EnumerationResults>", "<NextMarker/>"));
    assert_fails(ending_in("s3://b", root, "<IsTruncated>true</IsTruncated>"), "cut short");
}

#[test]
fn an_odd_key_does_not_hide_the_model_beside_it() {
    let folder = bucket(&["run/m.onnx"]);
    for key in ["run", "run/", "run//log", "run/../log", "run/./log", "run/a&#1;", "run/m.onnx "] {
        let root = "</ListBucketResult>";
        let entry = format!("<Contents><Key>{key}</Key><Size>0</Size></Contents>{root}");
        let spoil = move |_: &Request, right| edit(right, root, &entry);
        testdata::case(MODEL).check(open_spoiled(("s3://b", "/run"), &folder, spoil));
    }
}

#[test]
fn a_file_opens_by_its_name_whatever_becomes_of_the_listing() {
    let folder = bucket(&["run/m.onnx"]);
    for store in STORES {
        let denied = |_: &Request, _| Reply::new(403, "");
        testdata::case(MODEL).check(open_spoiled((store, "/run/m.onnx"), &folder, denied));
    }
}

#[test]
fn what_a_whole_listing_lacks_is_missing() {
    let folder = bucket(&["run/m.onnx"]);
    let remote = Server::of(folder.path()).s3("b/other", &[]);
    assert_eq!(remote.open("s3://b/other").err().unwrap().kind(), io::ErrorKind::NotFound);
    assert_eq!(remote.list("s3://b/other").unwrap(), [""; 0]);
}
