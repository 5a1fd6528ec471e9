//! What to open and how: `tensorwire._target.Target`, in the library's terms.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyString;
use tensorwire::jobs::Filter;
use tensorwire::{Format, Input, Limits, Model, Options, is_url, without_secrets};
use tensorwire_remote::{Remote, Version};

use crate::buffer::Frozen;
use crate::error::{Result, parse};
use crate::file::FileObject;

#[derive(FromPyObject)]
struct Fields<'py> {
    source: Bound<'py, PyAny>,
    mmap: bool,
    format: Option<String>,
    checksums: bool,
    limits: Option<HashMap<String, u64>>,
    storage_options: HashMap<String, String>,
    allow_folders: Vec<PathBuf>,
    versions: Vec<(String, u64, String)>,
}

pub struct Target {
    pub input: Input,
    pub remote: Option<Remote>,
    pub limits: Limits,
    pub checksums: bool,
    pub options: Options,
}

impl FromPyObject<'_, '_> for Target {
    type Error = PyErr;

    fn extract(target: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let fields: Fields<'_> = target.extract()?;
        let (input, remote) = fields.input()?;
        fields.into_target(input, remote)
    }
}

/// A URL up to the last `/` before any wildcard. A web server lists nothing, and its `?` starts a query.
fn bucket_folder(url: &str) -> Option<&str> {
    let is_web = url.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"));
    let has_query = url.split_once('?').is_some_and(|(_, rest)| rest.contains('='));
    let literal = url.split(['*', '?', '[']).next()?;
    let folder = &literal[..=literal.rfind('/')?];
    (!is_web && !has_query && !folder.ends_with("//")).then_some(folder)
}

impl Fields<'_> {
    fn into_target(self, input: Input, remote: Option<Remote>) -> PyResult<Target> {
        let (checksums, limits) = (self.checksums, limits(self.limits)?);
        let format = self.format.as_deref().map(parse::<Format>).transpose()?;
        let options = Options::new().checksums(checksums).limits(limits).format(format);
        let options = self.allow_folders.iter().fold(options, Options::allow_folder);
        // SAFETY: no program can stop another from changing a file. Only a view can meet that, as
        // the manual says, and `mmap=False` makes none.
        #[expect(unsafe_code)]
        let input = if self.mmap { unsafe { input.mapped_for_views() } } else { input };
        Ok(Target { input, remote, limits, checksums, options })
    }

    fn input(&self) -> PyResult<(Input, Option<Remote>)> {
        let source = &self.source;
        if source.is_instance_of::<PyString>() {
            let path: PathBuf = source.extract()?;
            return if is_url(&path) { self.remote(&path) } else { Ok((path.into(), None)) };
        }
        let input = match Frozen::new(source, self.mmap) {
            Ok(bytes) => Input::bytes(bytes).named("the buffer"),
            Err(error) if !error.is_instance_of::<PyTypeError>(source.py()) => return Err(error),
            Err(_) if source.hasattr("seek")? => {
                Input::source(FileObject::new(source)?).named("the file object")
            }
            Err(_) => {
                let wanted = "expected a path, a URL, a buffer or a seekable binary file";
                let given = source.get_type().name()?;
                return Err(PyTypeError::new_err(format!("{wanted}, not {given}")));
            }
        };
        Ok((input, None))
    }

    fn remote(&self, url: &Path) -> PyResult<(Input, Option<Remote>)> {
        let name = without_secrets(url);
        let invalid = |cause| PyValueError::new_err(format!("{}: {cause}", name.display()));
        let remote = Remote::new(&url.to_string_lossy(), &self.storage_options).map_err(invalid)?;
        for (name, size, tag) in &self.versions {
            remote.pin(name, Version { size: *size, tag: tag.clone() }).map_err(invalid)?;
        }
        Ok((Input::store(Arc::new(remote.clone()), remote.name()), Some(remote)))
    }
}

impl Target {
    /// For files and patterns. URLs of one folder in a bucket share their connections and listing.
    pub fn of_patterns(all: &[Bound<'_, PyAny>]) -> PyResult<Vec<Self>> {
        let mut remotes = HashMap::new();
        let of_pattern = |target: &Bound<'_, PyAny>| {
            let fields: Fields<'_> = target.extract()?;
            let url = fields.source.extract::<String>().ok().filter(|it| is_url(it.as_ref()));
            let Some((url, folder)) = url.as_deref().and_then(|it| Some((it, bucket_folder(it)?)))
            else {
                return target.extract();
            };
            let (input, remote) = match remotes.entry(folder.to_owned()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(fields.remote(folder.as_ref())?),
            }
            .clone();
            let name = format!("{}{}", input.name().display(), &url[folder.len()..]);
            fields.into_target(input.named(name), remote)
        };
        all.iter().map(of_pattern).collect()
    }

    pub fn open(&self) -> Result<Model> {
        Ok(self.options.open(self.input.clone())?)
    }
}

pub fn limits(given: Option<HashMap<String, u64>>) -> PyResult<Limits> {
    let mut given = given.into_iter().flatten();
    given.try_fold(Limits::new(), |limits, (name, value)| Ok(limits.with(parse(&name)?, value)))
}

/// The patterns to include and to exclude, `drop_optimizer`, and `weights`.
#[derive(FromPyObject)]
pub struct Chosen(Vec<String>, Vec<String>, bool, bool);

impl Chosen {
    pub fn filter(&self) -> Filter {
        let Self(include, exclude, drop_optimizer, weights) = self;
        let filter = Filter::new().drop_optimizer(*drop_optimizer).weights(*weights);
        let filter = include.iter().map(String::as_str).fold(filter, Filter::include);
        exclude.iter().map(String::as_str).fold(filter, Filter::exclude)
    }
}
