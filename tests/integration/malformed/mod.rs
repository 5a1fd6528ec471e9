//! A test for each way in which a file can be wrong.

mod checkpoint;
mod foreign;
mod numpy;
mod onnx;
mod record;
mod safetensors;
mod tf;

use tensorwire::{Error, ErrorKind, Format, Model, Options, Result};

/// What an error must say.
#[derive(Clone, Copy)]
pub struct Fault {
    pub kind: ErrorKind,
    pub offset: Option<usize>,
    pub tensor: Option<&'static str>,
    pub words: &'static str,
}

/// A fault of the whole file, at no particular place.
pub fn fault(kind: ErrorKind, words: &'static str) -> Fault {
    Fault { kind, offset: None, tensor: None, words }
}

pub fn malformed(words: &'static str) -> Fault {
    fault(ErrorKind::Malformed, words)
}

impl Fault {
    pub fn at(self, offset: usize) -> Self {
        Self { offset: Some(offset), ..self }
    }

    pub fn of(self, tensor: &'static str) -> Self {
        Self { tensor: Some(tensor), ..self }
    }

    /// The same fault, when `by` more bytes come before it.
    pub fn moved(self, by: usize) -> Self {
        Self { offset: self.offset.map(|offset| offset + by), ..self }
    }

    /// Panics unless `result` is this fault.
    #[track_caller]
    pub fn check<T>(self, result: Result<T>) -> Error {
        let error = result.map(drop).unwrap_err();
        let expected = (self.kind, self.offset.map(|offset| offset as u64), self.tensor);
        assert_eq!((error.kind(), error.offset(), error.tensor()), expected, "{error}");
        assert!(error.to_string().contains(self.words), "{error}");
        error
    }
}

/// Opens `bytes` as `format`.
pub fn load(format: Format, bytes: &[u8]) -> Result<Model> {
    Options::new().format(format).load(bytes.to_vec())
}

/// The first error of opening a model and verifying all of it.
pub fn verify(model: Result<Model>) -> Result<()> {
    model?.entries().try_for_each(|entry| entry.verify().map(drop))
}

/// Declares a test for each `name: input => fault`, which calls `check(input, fault)`.
macro_rules! refusals {
    ($check:ident: $($name:ident: $input:expr => $fault:expr;)*) => {$(
        #[test]
        fn $name() {
            $check($input, $fault);
        }
    )*};
}
use refusals;
