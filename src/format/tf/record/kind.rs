//! What records hold, and the tensors in each kind.

use super::{Record, event, log};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::tf::example::walk::{self, List};
use crate::format::tf::schema::example;
use crate::format::tf::tensor::{self, Header};
use crate::proto::{Fields, Parts};

use crate::tensor::{ByteOrder, DType, Data, Origin, Shape, Tensor};

named_enum! {
    /// What the records of a TFRecord file are. Nothing in the file says so: [`Record::kind`] guesses.
    enum RecordKind {
        /// A `TensorProto`, called `<record>`.
        Tensor = "tensor",
        /// An [`Example`](crate::tf::Example), with `<record>/<feature>` and `<record>/<list>/<step>`.
        Example = "example",
        /// TensorBoard's `Event`, whose tensors and simple values are `<tag>/<step>`.
        Event = "event",
        /// TF Serving's `PredictionLog`, as in its warm-up files: `<record>/<input>`,
        /// `<record>/outputs/<output>`, and `<record>/<example>/<feature>`.
        PredictionLog = "prediction-log",
        /// Anything else, in which no tensors are looked for.
        Other = "other",
    }
}

/// A tensor in a record.
pub(super) enum RecordTensor<'a> {
    Message(Parts<'a>),
    List(List<'a>),
    Float(&'a [u8; 4]),
}

/// A walk over the tensors in one record.
pub(super) struct Walk<'w, 'a> {
    pub limits: &'w Limits,
    pub visit: &'w mut Visit<'w, 'a>,
}

/// Takes a tensor, and the pieces of its name.
type Visit<'v, 'a> = dyn FnMut(&[&[u8]], RecordTensor<'a>) -> Result<()> + 'v;

impl RecordKind {
    pub(super) fn of(record: &[u8], limits: &Limits) -> Self {
        match Fields::new(record, limits) {
            message if is_tensor(&message.into(), limits) => Self::Tensor,
            message if event::is_event(message) => Self::Event,
            message if log::is_log(message, limits) => Self::PredictionLog,
            message if walk::is_example(message) => Self::Example,
            _ => Self::Other,
        }
    }
}

/// Whether it has a field of an Example, and is no tensor, whose shape has such a number.
fn has_features(message: Fields<'_>) -> bool {
    let has = |number| !matches!({ message }.next_bytes(number), Ok(None));
    has(example::FEATURES) || has(example::FEATURE_LISTS) && walk::is_example(message)
}

pub(super) fn is_tensor(message: &Parts<'_>, limits: &Limits) -> bool {
    let mut header = Header::default();
    header.scan(message, limits).is_ok() && header.has_dtype()
}

impl<'a> Walk<'_, 'a> {
    pub(super) fn run(mut self, kind: RecordKind, number: u64, bytes: &'a [u8]) -> Result<()> {
        let (message, number) = (Fields::new(bytes, self.limits), number.to_string());
        let number = number.as_bytes();
        // Read as the file's kind, a record of another would seem to be empty.
        if kind == RecordKind::Example && !bytes.is_empty() && !has_features(message) {
            return Err(error!(Unsupported, "it is no tf.train.Example, unlike the first record"));
        }
        match kind {
            RecordKind::Tensor => (self.visit)(&[number], RecordTensor::Message(message.into())),
            RecordKind::Example => self.example(&message.into(), number),
            RecordKind::Event => event::walk(message, self).map_err(|e| e.in_field("Event")),
            RecordKind::PredictionLog => {
                log::walk(message, number, self).map_err(|e| e.in_field("PredictionLog"))
            }
            RecordKind::Other => Ok(()),
        }
    }

    /// Visits the features of an Example under `prefix`.
    pub(super) fn example(&mut self, message: &Parts<'a>, prefix: &[u8]) -> Result<()> {
        let Self { limits, visit, .. } = self;
        walk::features(message, limits, |name, list| {
            visit(&[prefix, b"/", name.as_bytes()], RecordTensor::List(list))
        })?;
        walk::feature_lists(message, limits, |name, steps| {
            steps.into_iter().enumerate().try_for_each(|(step, list)| {
                let step = step.to_string();
                visit(
                    &[prefix, b"/", name.as_bytes(), b"/", step.as_bytes()],
                    RecordTensor::List(list),
                )
            })
        })
    }
}

impl<'a> Record<'a> {
    /// What it seems to be, unless it is empty and could be anything. A file's kind is that of
    /// the first sound record that has one.
    pub fn kind(&self) -> Option<RecordKind> {
        (!self.bytes.is_empty()).then(|| RecordKind::of(self.bytes, &Limits::new()))
    }

    /// Reads it as `kind`, and calls `visit` with each tensor and the name that a
    /// [`Model`](crate::Model) gives it. Only damage outside a tensor is an error of the call.
    pub(crate) fn for_each_tensor(
        &self,
        kind: RecordKind,
        limits: &Limits,
        mut visit: impl FnMut(&[u8], Result<Tensor<'_>>),
    ) -> Result<()> {
        let visit = &mut |name: &[&[u8]], tensor: RecordTensor<'a>| {
            let name = name.concat();
            let origin = Origin { start: self.offset, name: &name, ..Origin::bare(self.bytes) };
            let tensor = match tensor {
                RecordTensor::Message(message) => tensor::decode_checked(&message, origin, limits),
                RecordTensor::List(list) => list.tensor(None, origin, limits),
                RecordTensor::Float(bytes) => {
                    let (shape, data) = (Shape::new(&[])?, Data::Raw(bytes, ByteOrder::Little));
                    Ok(Tensor::new(DType::F32, shape, data, origin, limits))
                }
            };
            visit(&name, tensor.map_err(|error| self.locate(origin.locate(error))));
            Ok(())
        };
        Walk { limits, visit }
            .run(kind, self.number, self.bytes)
            .map_err(|error| self.locate(error))
    }
}
