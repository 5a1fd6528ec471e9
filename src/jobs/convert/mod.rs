//! Writes tensors as safetensors, npz or a TensorFlow checkpoint.
//!
//! ```
//! use tensorwire::{DType, Model};
//! use tensorwire::jobs::{Filter, convert::Converter};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let out = folder.path().join("half.safetensors");
//! let model = Model::read("testdata/mlp.onnx")?;
//! let converter = Converter::new(out)?.dtype(DType::F16)?;
//! let report = converter.write(&model, &Filter::new(), &())?;
//! assert_eq!((report.tensors, report.notes.len()), (4, 0));
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod note;
mod plan;
mod rename;
mod save;
mod target;
mod values;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::path::PathBuf;

pub use self::note::{Note, Reason};
use self::plan::{OutputTensor, ValueSource};
pub use self::rename::Rename;
pub use self::save::{ArrayValues, NamedArray, save};
use self::target::Target;
use crate::base::error::error;
use crate::base::names::distinct_names;
use crate::jobs::output::bad_output;
use crate::jobs::{Filter, pass};
use crate::model::check_float;
use crate::tf::CheckpointWriter;
use crate::{
    DType, Entry, Format, Missing, MissingKind, Model, Pass, Progress, Remedy, Result, Selection,
};

/// Where to write tensors, and how.
#[derive(Clone, Debug)]
pub struct Converter {
    out: PathBuf,
    target: Target,
    dtype: Option<DType>,
    human_names: bool,
    keep_dtypes: bool,
    renames: Vec<Rename>,
    max_shard_size: u64,
    allow_loss: bool,
}

/// What [`Converter::write`] did.
#[derive(Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Report<'m> {
    /// The tensors that were written.
    pub tensors: u64,
    /// The bytes of their values.
    pub nbytes: u64,
    /// The names of the tensors that were left out.
    pub skipped: Vec<&'m str>,
    /// Each way in which the output is not simply the input.
    pub notes: Vec<Note<'m>>,
}

impl Converter {
    /// Will write to `out`, whose suffix must be `.safetensors` or `.npz`, or `.index` for a V2
    /// checkpoint with what comes before that as its prefix.
    pub fn new(out: impl Into<PathBuf>) -> Result<Self> {
        let out = out.into();
        Ok(Self {
            target: Target::of(&out)?,
            out,
            dtype: None,
            human_names: false,
            keep_dtypes: false,
            renames: Vec::new(),
            max_shard_size: u64::MAX,
            allow_loss: false,
        })
    }

    /// Casts floating-point tensors to the dtype of a [`Float`](crate::Float), which the format must have.
    pub fn dtype(self, dtype: impl Into<Option<DType>>) -> Result<Self> {
        let dtype = dtype.into();
        dtype.map(check_float).transpose()?;
        if let Some(dtype) = dtype.filter(|&dtype| !self.target.has(dtype)) {
            return Err(bad_output(&self.out, &format!("{} has no {dtype}", self.target.name())));
        }
        Ok(Self { dtype, ..self })
    }

    /// Whether to name variables as the checkpoint's object graph does.
    pub fn human_names(self, human_names: bool) -> Self {
        Self { human_names, ..self }
    }

    /// Whether to keep the narrow floats that safetensors has but that few of its readers know.
    pub fn keep_dtypes(self, keep_dtypes: bool) -> Self {
        Self { keep_dtypes, ..self }
    }

    /// Renames by each of these rules in turn.
    pub fn renames(self, renames: Vec<Rename>) -> Self {
        Self { renames, ..self }
    }

    /// Starts a new shard, which only a checkpoint has, before one would pass this size.
    pub fn max_shard_size(self, bytes: Option<u64>) -> Result<Self> {
        if bytes.is_some() && self.target != Target::Checkpoint {
            return Err(bad_output(&self.out, "only a checkpoint (.index) can be sharded"));
        }
        Ok(Self { max_shard_size: bytes.unwrap_or(u64::MAX), ..self })
    }

    /// Whether to drop tensors that the format cannot hold, to let a cast make values infinite, and
    /// to write the constants of a graph whose variables are elsewhere. By default each is an error.
    pub fn allow_loss(self, allow_loss: bool) -> Self {
        Self { allow_loss, ..self }
    }

    /// Streams the tensors that pass `filter` into the output, whole or not at all.
    ///
    /// A checkpoint keeps the model's object graph, without the variables that are left out,
    /// unless the filter [excludes](Filter::exclude) it.
    pub fn write<'m>(
        &self,
        model: &'m Model,
        filter: &Filter,
        progress: &dyn Progress,
    ) -> Result<Report<'m>> {
        let items = filter.select(model)?;
        let mut notes = self.check_missing(model)?;
        let mut chosen = self.choose_dtypes(model, items, &mut notes)?;
        let mut names = self.choose_names(&chosen, &mut notes)?;
        if self.target == Target::Checkpoint
            && !filter.excludes(CheckpointWriter::OBJECT_GRAPH)
            && let Some(graph) = model.entries().map(Selection::from).find(is_object_graph)
        {
            let mut keys = chosen.iter().map(|(item, _)| item.entry()).zip(&names);
            if keys.any(|(entry, key)| entry.is_in_checkpoint() && entry.name() != key) {
                notes.push(Note::Skipped(graph, Reason::KeysChanged));
            } else {
                chosen.push((graph, DType::String));
                names.push(CheckpointWriter::OBJECT_GRAPH.into());
            }
        }
        pass::begin(model, chosen.iter().map(|(item, _)| item), Pass::Expanded)?;

        let plan = Vec::from_iter(chosen.into_iter().zip(names).map(|((item, dtype), name)| {
            let bytes = self.target.bits(dtype).map_or(item.bytes(), |bits| {
                (u128::from(item.len()) * u128::from(bits) / 8).try_into().unwrap_or(u64::MAX)
            });
            OutputTensor { name, dtype, bytes, values: ValueSource::Tensor(item) }
        }));
        let (tensors, nbytes) = (plan.len() as u64, plan::total_bytes(&plan));
        self.write_plan(plan, Some(model), &mut notes, progress)?;
        let skipped = notes.iter().filter_map(|note| match note {
            Note::Skipped(item, _) => Some(item.name()),
            _ => None,
        });
        Ok(Report { tensors, nbytes, skipped: skipped.collect(), notes })
    }

    fn check_missing<'m>(&self, model: &Model) -> Result<Vec<Note<'m>>> {
        let note = |missing: Missing| match missing.kind() {
            MissingKind::LostNames if self.human_names => Err(missing.error().clone()),
            MissingKind::SeparateVariables if !self.allow_loss => {
                Err(missing.error().clone().with_remedy(Remedy::AllowLoss))
            }
            _ => Ok(Note::Missing(missing)),
        };
        model.missing_only(MissingKind::HARMLESS)?.into_iter().map(note).collect()
    }

    /// Decides what is written, and as which dtype. It reads no values.
    fn choose_dtypes<'m>(
        &self,
        model: &Model,
        items: impl IntoIterator<Item = Selection<'m>>,
        notes: &mut Vec<Note<'m>>,
    ) -> Result<Vec<(Selection<'m>, DType)>> {
        let graph = LazyCell::new(|| model.graph().ok().flatten());
        let is_text_constant = |entry: Entry<'_>| match model.format() {
            _ if entry.dtype() != DType::String => false,
            // No node produces an initializer.
            Format::Onnx => {
                graph.iter().any(|it| it.values_of(entry).all(|it| it.producer().is_some()))
            }
            Format::TfGraph | Format::TfMetaGraph | Format::TfSavedModel => {
                !entry.is_in_checkpoint()
            }
            _ => false,
        };
        let mut chosen = Vec::new();
        for item in items {
            if self.target == Target::Checkpoint && is_object_graph(&item) {
                continue;
            }
            if let Some(stored) = item.layout()?.coverage() {
                let all = item.len();
                let error =
                    error!(Mismatch, "{item}: only {stored} of its {all} elements are stored");
                return Err(error.with_remedy(Remedy::LeaveOut));
            }
            let stored = item.dtype();
            let stored = if self.target.has(stored) { stored } else { stored.unquantized() };
            let wanted = self.dtype.filter(|_| stored.is_float()).unwrap_or(stored);
            match (self.target.objection(wanted, item.shape(), self.keep_dtypes), widen(wanted)) {
                (None, _) => chosen.push((item, wanted)),
                (Some(reason), Some(wider)) if reason != Reason::TooManyAxes => {
                    notes.push(Note::Widened(item.clone(), wider, reason));
                    chosen.push((item, wider));
                }
                (Some(reason), _) => {
                    let is_no_loss = || is_object_graph(&item) || is_text_constant(item.entry());
                    if !self.allow_loss && !is_no_loss() {
                        let error = error!(Mismatch, "{item} would be dropped: {reason}");
                        return Err(model.locate(error.with_remedy(Remedy::AllowLoss)));
                    }
                    notes.push(Note::Skipped(item, reason));
                }
            }
        }
        Ok(chosen)
    }

    fn choose_names<'m>(
        &self,
        chosen: &[(Selection<'m>, DType)],
        notes: &mut Vec<Note<'m>>,
    ) -> Result<Vec<String>> {
        let given = |item: &Selection<'m>| match self.human_names {
            true => item.human_name().unwrap_or(item.short_name()),
            false => item.name(),
        };
        let mut wanted = Vec::from_iter(chosen.iter().map(|(item, _)| Cow::from(given(item))));
        self.renames.iter().try_for_each(|rule| rule.apply(&mut wanted))?;
        let names =
            distinct_names(&Vec::from_iter(wanted.iter().map(|it| self.target.legal_name(it))));
        for (((item, _), name), wanted) in chosen.iter().zip(&names).zip(&wanted) {
            // Only a checkpoint keeps a name that is not UTF-8.
            let is_repaired =
                self.target != Target::Checkpoint && item.name().as_bytes() != item.name_bytes();
            if name != wanted || is_repaired {
                notes.push(Note::Renamed(item.clone(), name.clone()));
            }
        }
        Ok(names)
    }
}

/// Whether `item` is the object graph of a checkpoint, and no other tensor of that name.
fn is_object_graph(item: &Selection<'_>) -> bool {
    let is_stored_so = item.dtype() == DType::String && item.entry().is_in_checkpoint();
    is_stored_so && item.name() == CheckpointWriter::OBJECT_GRAPH
}

/// A dtype of every format that holds every value of a narrow `dtype`.
fn widen(dtype: DType) -> Option<DType> {
    match dtype {
        _ if dtype.is_float() => Some(DType::F32),
        DType::I2 | DType::I4 => Some(DType::I8),
        DType::U2 | DType::U4 => Some(DType::U8),
        _ => None,
    }
}
