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
//! let report = converter.write(&model, Filter::new().select(&model)?, &())?;
//! assert_eq!((report.tensors, report.notes.len()), (4, 0));
//! # Ok::<(), tensorwire::Error>(())
//! ```

mod checkpoint;
mod names;
mod note;
mod npz;
mod rename;
mod safetensors;
mod save;
mod target;
mod values;

use std::borrow::Cow;
use std::io::Write;
use std::path::PathBuf;

pub use self::note::{Change, Note, Reason};
pub use self::rename::Rename;
pub use self::save::{ArrayValues, NamedArray, save};
use self::target::Target;
use crate::base::error::error;
use crate::base::progress;
use crate::jobs::output::{Failure, Outputs, bad_output};
use crate::jobs::pass;
use crate::model::check_float;
use crate::{DType, Limit, Missing, MissingKind, Model, Pass, Progress, Remedy, Result, Selection};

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
    object_graph: bool,
}

/// What [`Converter::write`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report<'m> {
    /// The tensors that were written.
    pub tensors: u64,
    /// The bytes of their values.
    pub bytes: u64,
    /// Each way in which the output is not simply the input.
    pub notes: Vec<Note<'m>>,
    /// What the model lacks: assets, or the variables of a graph that is saved without them.
    pub missing: Vec<Missing>,
}

/// A tensor as it will be written.
struct Planned<T> {
    item: T,
    shape: Box<[u64]>,
    name: String,
    dtype: DType,
    /// Of strings and variants, as they are stored in the input.
    bytes: u64,
}

impl<'m> Planned<Selection<'m>> {
    fn new(item: &Selection<'m>, dtype: DType, target: Target) -> Self {
        let bytes = target.bits(dtype).map_or(item.bytes(), |bits| {
            (u128::from(item.len()) * u128::from(bits) / 8).try_into().unwrap_or(u64::MAX)
        });
        Self { item: item.clone(), shape: item.shape().into(), name: String::new(), dtype, bytes }
    }
}

/// Writes the values of one tensor.
type WriteValues<'a, T> = dyn FnMut(&mut dyn Write, &Planned<T>) -> Result<(), Failure> + 'a;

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
            object_graph: true,
        })
    }

    /// Casts floating-point tensors to the dtype of a [`Float`](crate::Float), which the format must have.
    pub fn dtype(self, dtype: DType) -> Result<Self> {
        check_float(dtype)?;
        if !self.target.has(dtype) {
            return Err(bad_output(&self.out, &format!("{} has no {dtype}", self.target.name())));
        }
        Ok(Self { dtype: Some(dtype), ..self })
    }

    /// Whether to name variables as the checkpoint's object graph does.
    pub fn human_names(self, human_names: bool) -> Self {
        Self { human_names, ..self }
    }

    /// Whether to keep the narrow floats that safetensors has but that few of its readers know.
    pub fn keep_dtypes(self, keep_dtypes: bool) -> Self {
        Self { keep_dtypes, ..self }
    }

    /// Renames by `rule`, after any earlier one.
    pub fn rename(mut self, rule: Rename) -> Self {
        self.renames.push(rule);
        self
    }

    /// Starts a new shard, which only a checkpoint has, before one would pass this size.
    pub fn max_shard_size(self, bytes: u64) -> Result<Self> {
        if self.target != Target::Checkpoint {
            return Err(bad_output(&self.out, "only a checkpoint (.index) can be sharded"));
        }
        Ok(Self { max_shard_size: bytes, ..self })
    }

    /// Whether a checkpoint keeps the model's object graph, as it does by default, among the
    /// chosen items or not. The graph loses the variables that are left out.
    pub fn object_graph(self, object_graph: bool) -> Self {
        Self { object_graph, ..self }
    }

    /// Streams `items`, which belong to `model`, into the output, whole or not at all.
    pub fn write<'m>(
        &self,
        model: &'m Model,
        items: impl IntoIterator<Item = Selection<'m>>,
        progress: &dyn Progress,
    ) -> Result<Report<'m>> {
        let missing = model.missing_only(MissingKind::HARMLESS)?;
        let lost_names = missing.iter().find(|it| it.kind() == MissingKind::LostNames);
        if let Some(lost) = lost_names.filter(|_| self.human_names) {
            return Err(lost.error().clone());
        }
        let mut notes = Vec::new();
        let mut plan = self.choose_dtypes(items, &mut notes)?;
        self.choose_names(&mut plan, &mut notes)?;
        self.add_object_graph(model, &mut plan, &mut notes);
        pass::begin(model, plan.iter().map(|planned| &planned.item), Pass::Expanded)?;

        let bytes = plan.iter().map(|planned| planned.bytes).fold(0, u64::saturating_add);
        let payload: &mut WriteValues<'_, Selection<'m>> =
            &mut |out, &Planned { ref item, dtype, .. }| {
                let bits = self.target.bits(dtype).unwrap_or(8);
                let changes = values::write(out, item, dtype, bits)?.changes(dtype);
                notes.extend(changes.map(|change| Note { item: item.clone(), change }));
                Ok(())
            };
        let (outputs, path) = (Outputs::new(model.input_files(), progress), &self.out);
        progress::during(progress, "converting", bytes, || match self.target {
            Target::Safetensors => {
                outputs.write(path, |out| safetensors::write(out, &mut plan, payload))
            }
            Target::Npz => outputs.write(path, |out| npz::write(out, &plan, payload)),
            Target::Checkpoint => {
                let shards = checkpoint::shards(&plan, self.max_shard_size);
                if shards.len() as u64 > model.limits().get(Limit::Files) {
                    return Err(bad_output(path, "shards so small would pass the limit on files"));
                }
                checkpoint::write(&outputs, path, &shards, |shard, planned| {
                    checkpoint::add(shard, model, planned, payload)
                })
            }
        })?;
        Ok(Report { tensors: plan.len() as u64, bytes, notes, missing })
    }

    /// Decides what is written, and as which dtype. It reads no values.
    fn choose_dtypes<'m>(
        &self,
        items: impl IntoIterator<Item = Selection<'m>>,
        notes: &mut Vec<Note<'m>>,
    ) -> Result<Vec<Planned<Selection<'m>>>> {
        let mut plan = Vec::new();
        for item in items {
            if self.target == Target::Checkpoint && checkpoint::is_object_graph(&item) {
                continue;
            }
            if let Some(stored) = item.layout()?.coverage() {
                let error = error!(
                    Mismatch,
                    "{item}: only {stored} of its {} elements are stored",
                    item.len()
                );
                return Err(error.with_remedy(Remedy::LeaveOut));
            }
            let stored = item.dtype();
            let stored = if self.target.has(stored) { stored } else { stored.unquantized() };
            let wanted = self.dtype.filter(|_| stored.is_float()).unwrap_or(stored);
            let dtype = match self.target.objection(&item, wanted, self.keep_dtypes) {
                None => wanted,
                Some(reason) => {
                    let wider = widen(wanted).filter(|_| reason != Reason::TooManyAxes);
                    let change =
                        wider.map_or(Change::Skipped(reason), |to| Change::Widened(to, reason));
                    notes.push(Note { item: item.clone(), change });
                    let Some(wider) = wider else { continue };
                    wider
                }
            };
            plan.push(Planned::new(&item, dtype, self.target));
        }
        Ok(plan)
    }

    fn choose_names<'m>(
        &self,
        plan: &mut [Planned<Selection<'m>>],
        notes: &mut Vec<Note<'m>>,
    ) -> Result<()> {
        let given = |item: &Selection<'m>| match self.human_names {
            true => item.human_name().unwrap_or(item.short_name()),
            false => item.name(),
        };
        let mut wanted: Vec<_> = plan.iter().map(|it| Cow::from(given(&it.item))).collect();
        self.renames.iter().try_for_each(|rule| rule.apply(&mut wanted))?;
        let legal: Vec<_> = wanted.iter().map(|name| self.target.legal_name(name)).collect();
        for ((planned, name), wanted) in
            plan.iter_mut().zip(crate::distinct_names(&legal)).zip(&wanted)
        {
            if name != *wanted {
                notes.push(Note {
                    item: planned.item.clone(),
                    change: Change::Renamed(name.clone()),
                });
            }
            planned.name = name;
        }
        Ok(())
    }

    fn add_object_graph<'m>(
        &self,
        model: &'m Model,
        plan: &mut Vec<Planned<Selection<'m>>>,
        notes: &mut Vec<Note<'m>>,
    ) {
        if self.target != Target::Checkpoint || !self.object_graph {
            return;
        }
        match model.entries().map(Selection::from).find(checkpoint::is_object_graph) {
            Some(item) if plan.iter().any(checkpoint::changes_key) => {
                notes.push(Note { item, change: Change::Skipped(Reason::KeysChanged) });
            }
            Some(item) => plan.push(Planned::new(&item, DType::String, self.target)),
            None => {}
        }
    }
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
