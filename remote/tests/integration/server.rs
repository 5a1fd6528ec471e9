//! Serves a folder as S3, GCS, Azure, the hub and a web server do, with whatever faults a test adds.
//!
//! It speaks TLS if `TEST_CERTIFICATES` names a folder that `certificates.sh` has filled.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::net::TcpListener;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::UNIX_EPOCH;

use percent_encoding::percent_decode_str;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tensorwire::{Model, Options, Result};
use tensorwire_remote::Remote;
use url::Url;

const TIME: &str = "Thu, 01 Jan 2026 00:00:00 GMT";

#[derive(Clone, Debug)]
pub struct Request {
    /// How many came before it.
    pub number: usize,
    /// The path and the query, as they were sent.
    pub target: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
}

#[derive(Default)]
pub struct Reply {
    pub status: u16,
    /// `content-length` is that of the body, unless it is here.
    pub headers: HashMap<&'static str, String>,
    pub body: Vec<u8>,
    /// Whether to keep the connection open and silent after the body.
    pub stalls: bool,
}

impl Request {
    pub fn range(&self) -> Option<Range<u64>> {
        let (first, last) = self.headers.get("range")?.strip_prefix("bytes=")?.split_once('-')?;
        Some(first.parse().ok()?..last.parse::<u64>().ok()? + 1)
    }
}

impl Reply {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.insert(name, value.to_string());
        self
    }
}

pub struct Server {
    pub url: String,
    /// Each request, and the length of its reply.
    log: Arc<Mutex<Vec<(Request, u64)>>>,
}

impl Server {
    /// Each of the folder's folders is a bucket.
    pub fn of(folder: impl Into<PathBuf>) -> Self {
        let folder = folder.into();
        Self::new(move |request| answer(&folder, request))
    }

    pub fn new(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, tls) = (listener.local_addr().unwrap(), tls());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let server = Self { url: format!("{scheme}://{address}"), log: Arc::default() };
        let (log, answer) = (server.log.clone(), Arc::new(answer));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, answer) = (log.clone(), answer.clone());
                let tls = tls.clone().map(|config| ServerConnection::new(config).unwrap());
                thread::spawn(move || match tls {
                    None => serve(&mut &stream, &log, &*answer),
                    Some(tls) => {
                        let mut stream = StreamOwned::new(tls, stream);
                        serve(&mut stream, &log, &*answer)?;
                        stream.conn.send_close_notify();
                        stream.flush()
                    }
                });
            }
        });
        server
    }

    /// Those since the last call, with the bytes that were sent for them.
    pub fn take(&self) -> (Vec<Request>, u64) {
        let log = std::mem::take(&mut *self.log.lock().unwrap());
        (log.iter().map(|it| it.0.clone()).collect(), log.iter().map(|it| it.1).sum())
    }

    /// A remote that takes this server for S3.
    pub fn s3(&self, path: &str, more: &[(&str, &str)]) -> Remote {
        let options = [
            ("endpoint", &*self.url),
            ("access_key_id", "dummykey"),
            ("secret_access_key", "dummysecret"),
        ];
        Remote::new(&format!("s3://{path}"), options.iter().chain(more).copied()).unwrap()
    }

    pub fn open(&self, path: &str) -> Result<Model> {
        self.s3(path, &[]).open_model(&Options::new())
    }
}

fn tls() -> Option<Arc<ServerConfig>> {
    let folder = PathBuf::from(std::env::var_os("TEST_CERTIFICATES")?);
    let certificate = CertificateDer::from_pem_file(folder.join("public.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(folder.join("private.key")).unwrap();
    let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Some(config.with_single_cert(vec![certificate], key).unwrap().into())
}

fn serve(
    stream: &mut (impl Read + Write),
    log: &Mutex<Vec<(Request, u64)>>,
    answer: &dyn Fn(&Request) -> Reply,
) -> io::Result<()> {
    let lines = BufReader::new(&mut *stream).lines().map_while(io::Result::ok);
    let lines: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target =
        lines.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::InvalidData)?;
    let url = Url::parse(&format!("http://server{target}")).unwrap();
    let headers = lines[1..].iter().filter_map(|line| line.split_once(": "));
    let request = Request {
        number: log.lock().unwrap().len(),
        target: target.into(),
        path: percent_decode_str(url.path()).decode_utf8_lossy().into(),
        query: url.query_pairs().into_owned().collect(),
        headers: headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect(),
    };
    let mut reply = answer(&request).with("connection", "close");
    log.lock().unwrap().push((request, reply.body.len() as u64));
    if !reply.headers.contains_key("transfer-encoding") {
        reply.headers.entry("content-length").or_insert(reply.body.len().to_string());
    }
    if reply.status != 0 {
        let headers: String =
            reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        stream.write_all(format!("HTTP/1.1 {} -\r\n{headers}\r\n", reply.status).as_bytes())?;
        stream.write_all(&reply.body)?;
    }
    if reply.stalls { stream.read_to_end(&mut Vec::new()).map(drop) } else { Ok(()) }
}

/// The right reply.
pub fn answer(folder: &Path, request: &Request) -> Reply {
    let path = folder.join(request.path.trim_start_matches('/'));
    if request.query.contains_key("list-type") || request.query.contains_key("comp") {
        return list(&path, request);
    }
    let Some((mut file, tag)) = File::open(&path).ok().zip(tag(&path)) else {
        return Reply::new(404, "");
    };
    let (size, range) = (file.metadata().unwrap().len(), request.range().unwrap());
    match request.headers.get("if-match") {
        Some(wanted) if *wanted != tag => return Reply::new(412, ""),
        _ if range.start >= size => return Reply::new(416, ""),
        _ => {}
    }
    let (end, mut body) = (range.end.min(size), Vec::new());
    file.seek(SeekFrom::Start(range.start)).unwrap();
    file.take(end - range.start).read_to_end(&mut body).unwrap();
    let range = format!("bytes {}-{}/{size}", range.start, end - 1);
    Reply::new(206, body).with("content-range", range).with("etag", tag).with("last-modified", TIME)
}

fn tag(path: &Path) -> Option<String> {
    let about = fs::metadata(path).ok().filter(|it| it.is_file())?;
    Some(format!("\"{}\"", about.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos()))
}

fn list(bucket: &Path, request: &Request) -> Reply {
    let prefix = request.query.get("prefix").map_or("", |it| it);
    let is_azure = request.query.contains_key("comp");
    let item = |key: String| {
        let size = bucket.join(&key).metadata().unwrap().len();
        match (tag(&bucket.join(&key)), is_azure) {
            (None, false) => format!("<CommonPrefixes><Prefix>{key}/</Prefix></CommonPrefixes>"),
            (None, true) => format!("<BlobPrefix><Name>{key}/</Name></BlobPrefix>"),
            (Some(tag), false) => format!(
                "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>{}</ETag>\
                 <LastModified>2026-01-01T00:00:00Z</LastModified></Contents>",
                tag.replace('"', "&quot;")
            ),
            (Some(tag), true) => format!(
                "<Blob><Name>{key}</Name><Properties><Last-Modified>{TIME}</Last-Modified>\
                 <Content-Length>{size}</Content-Length><Content-Type>-</Content-Type>\
                 <Etag>{}</Etag></Properties></Blob>",
                tag.trim_matches('"')
            ),
        }
    };
    let folder = &prefix[..prefix.rfind('/').map_or(0, |at| at + 1)];
    let keys = keys(bucket, folder, !request.query.contains_key("delimiter"));
    let items = Vec::from_iter(keys.into_iter().filter(|key| key.starts_with(prefix)).map(item));
    let items = items.concat();
    let root = match is_azure {
        true => format!(
            "<EnumerationResults ContainerName=\"b\"><Prefix>{prefix}</Prefix>\
             <Blobs>{items}</Blobs></EnumerationResults>"
        ),
        false => format!(
            "<ListBucketResult xmlns=\"urn:s3\">\n <Name>b</Name>\n <Prefix>{prefix}</Prefix>\n \
             {items}\n</ListBucketResult>"
        ),
    };
    // Azure starts with a byte order mark.
    Reply::new(200, format!("\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>\n{root}"))
}

fn keys(bucket: &Path, folder: &str, descends: bool) -> Vec<String> {
    let entries = fs::read_dir(bucket.join(folder)).into_iter().flatten().flatten();
    let under = |entry: fs::DirEntry| match format!("{folder}{}", entry.file_name().display()) {
        key if descends && entry.path().is_dir() => keys(bucket, &format!("{key}/"), true),
        key => vec![key],
    };
    entries.flat_map(under).collect()
}

/// The hub's reply for the repository `owner/name`, which is `folder`.
pub fn answer_as_hub(folder: &Path, request: &Request) -> Reply {
    if let Some(inner) = request.path.strip_prefix("/api/models/owner/name/tree/main") {
        let Ok(entries) = fs::read_dir(folder.join(inner.trim_start_matches('/'))) else {
            return Reply::new(404, "");
        };
        let entries = entries.flatten().map(|entry| {
            let kind = if entry.path().is_dir() { "directory" } else { "file" };
            serde_json::json!({"type": kind, "path": format!("{inner}/{}", entry.file_name().display())})
        });
        return Reply::new(200, serde_json::Value::from_iter(entries).to_string());
    }
    match request.path.strip_prefix("/owner/name/resolve/main") {
        Some(path) => answer(folder, &Request { path: path.into(), ..request.clone() }),
        None => Reply::new(404, ""),
    }
}
