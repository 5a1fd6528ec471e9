//! Whatever a server does wrong ends in the right values or in an error that names the cause.

use std::error::Error as _;
use std::net::TcpListener;
use std::{fs, io};

use tensorwire::{Error, ErrorKind, Options};
use tensorwire_testing::testdata::{self, row};

use crate::open;
use crate::server::{Reply, Request, Server, answer};

const FILE: &str = "mlp.onnx";

/// Reads every tensor in many ranges. `fault` gets the right reply to each request.
fn read(
    fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static,
    timeout: &str,
) -> Result<(), Error> {
    let server = Server::new(move |request| fault(request, answer(&testdata::path(""), request)));
    let options = [("range_size", "1000"), ("retries", "2"), ("timeout", timeout)];
    let model = open(&format!("{}/{FILE}?signature=dummysecret", server.url), &options)?;
    let mut rows = model.entries().map(row).collect::<Result<Vec<_>, _>>()?;
    rows.sort();
    assert_eq!(rows, testdata::case(FILE).rows);
    Ok(())
}

#[track_caller]
fn passes(fault: impl Fn(Reply) -> Reply + Send + Sync + 'static) {
    read(move |request, right| if request.number < 2 { fault(right) } else { right }, "20")
        .unwrap();
}

#[track_caller]
fn fails(fault: impl Fn(&Request, Reply) -> Reply + Send + Sync + 'static, words: &str) -> Error {
    let error = read(fault, if words.contains("stall") { "0.3" } else { "20" }).unwrap_err();
    let told = format!("{error} {error:?} {:?}", error.source());
    assert!(told.contains(words) && told.contains(FILE) && !told.contains("dummysecret"), "{told}");
    assert_eq!(error.kind(), ErrorKind::Io);
    error
}

fn is_first(request: &Request) -> bool {
    request.range().is_some_and(|range| range.start == 0)
}

fn cut(mut reply: Reply) -> Reply {
    let len = reply.body.len();
    reply.body.truncate(len / 2);
    reply.with("content-length", len)
}

#[test]
fn a_busy_server_is_asked_again() {
    for status in [429, 500, 503] {
        passes(move |_| Reply::new(status, ""));
        fails(move |_, _| Reply::new(status, ""), "keeps failing");
    }
}

#[test]
fn a_connection_that_breaks_is_made_again() {
    passes(|_| Reply::default());
    passes(cut);
    passes(|mut reply| reply.headers.remove("etag").map(|_| cut(reply)).unwrap());
}

#[test]
fn a_server_with_no_tags_or_with_weak_ones_is_read() {
    let without = |request: &Request| {
        let mut request = request.clone();
        request.headers.remove("if-match");
        answer(&testdata::path(""), &request)
    };
    read(move |request, _| without(request).with("etag", "W/\"1\""), "20").unwrap();
    read(|_, mut reply| reply.headers.remove("etag").map(|_| reply).unwrap(), "20").unwrap();
}

#[test]
fn a_server_that_is_down() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error = open(&format!("http://{address}/{FILE}"), &[("retries", "1")]).unwrap_err();
    assert!(error.to_string().contains("cannot connect"), "{error}");
}

#[test]
fn denied_and_missing() {
    for (status, kind) in [(403, io::ErrorKind::PermissionDenied), (404, io::ErrorKind::NotFound)] {
        let error = fails(move |_, _| Reply::new(status, "dummysecret"), &format!("HTTP {status}"));
        assert_eq!(error.source().unwrap().downcast_ref::<io::Error>().unwrap().kind(), kind);
    }
}

#[test]
fn a_server_that_ignores_range() {
    fails(|_, _| Reply::new(200, fs::read(testdata::path(FILE)).unwrap()), "ignores Range");
}

#[test]
fn a_stall() {
    fails(|_, _| Reply { stalls: true, ..Reply::default() }, "stalled");
    fails(|_, reply| Reply { stalls: true, body: Vec::new(), ..cut(reply) }, "stalled");
}

#[test]
fn an_object_that_changes() {
    fails(
        |request, reply| if is_first(request) { reply } else { Reply::new(412, "") },
        "has changed",
    );
    // These ignore If-Match.
    fails(
        |request, reply| if is_first(request) { reply } else { reply.with("etag", "\"new\"") },
        "has changed",
    );
    let grow = |request: &Request, reply: Reply| {
        let range = format!("{}0", reply.headers["content-range"]);
        if is_first(request) { reply } else { reply.with("content-range", range) }
    };
    fails(grow, "has changed");
}

#[test]
fn more_or_fewer_bytes_than_the_reply_states() {
    fails(|_, reply| Reply { body: [&reply.body[..], b"!"].concat(), ..reply }, "more than");
    fails(|_, reply| Reply { body: reply.body[1..].into(), ..reply }, "999 of the 1000 bytes");
}

#[test]
fn another_range_or_no_size() {
    fails(|_, reply| reply.with("content-range", "bytes 1-1000/5000"), "another range");
    fails(|_, reply| reply.with("content-range", "bytes 0-999/*"), "no size");
}

#[test]
fn a_size_that_is_only_declared_takes_no_memory() {
    let huge = |request: &Request, _| {
        let range = request.range().unwrap();
        let stated = format!("bytes {}-{}/{}", range.start, range.end - 1, u64::MAX / 2);
        Reply::new(206, vec![0; (range.end - range.start) as usize]).with("content-range", stated)
    };
    assert_eq!(read(huge, "20").unwrap_err().kind(), ErrorKind::UnknownFormat);
}

#[test]
fn redirects_end() {
    fails(|request, _| Reply::new(302, "").with("location", &request.path), "redirects");
}

#[test]
fn checksums_are_checked() {
    let server = Server::new(|request| {
        let mut reply = answer(&testdata::path(""), request);
        reply
            .body
            .iter_mut()
            .take(request.path.contains(".data").into())
            .for_each(|byte| *byte ^= 1);
        reply
    });
    let model = open(&format!("{}/checkpoints/dtypes", server.url), &[]).unwrap();
    let kinds = model.entries().filter_map(|entry| Some(entry.tensor().err()?.kind()));
    assert_eq!(Vec::from_iter(kinds), [ErrorKind::Checksum]);
}

#[test]
fn another_process_refuses_an_object_that_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("b")).unwrap();
    let (server, file) = (Server::of(folder.path()), folder.path().join("b/m.onnx"));
    fs::copy(testdata::path(FILE), &file).unwrap();
    let first = server.s3("b/m.onnx", &[]);
    first.open_model(&Options::new()).unwrap();
    let reopen = || {
        let again = server.s3("b/m.onnx", &[]);
        first.versions().into_iter().for_each(|(name, it)| again.pin(&name, it).unwrap());
        again.open_model(&Options::new())
    };
    testdata::case(FILE).check(reopen());
    fs::File::open(&file).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert!(reopen().unwrap_err().to_string().contains("has changed"));
}

#[test]
fn headers_that_are_not_used_may_hold_anything() {
    for name in ["content-disposition", "content-type", "cache-control", "last-modified"] {
        read(move |_, reply| reply.with(name, "inline; filename=\"modèle\""), "20").unwrap();
    }
}

#[test]
fn a_reply_may_come_in_chunks() {
    let in_chunks = |_: &Request, reply: Reply| {
        let chunk = |it: &[u8]| [format!("{:x}\r\n", it.len()).as_bytes(), it, b"\r\n"].concat();
        let body = reply.body.chunks(300).chain([&[][..]]).flat_map(chunk).collect();
        Reply { body, ..reply }.with("transfer-encoding", "chunked")
    };
    read(in_chunks, "20").unwrap();
}

#[test]
fn a_server_may_send_a_shorter_range_if_it_says_so() {
    let at_most_600 = |request: &Request, _| {
        let (mut request, range) = (request.clone(), request.range().unwrap());
        let last = range.end.min(range.start + 600) - 1;
        request.headers.insert("range".into(), format!("bytes={}-{last}", range.start));
        answer(&testdata::path(""), &request)
    };
    read(at_most_600, "20").unwrap();
}
