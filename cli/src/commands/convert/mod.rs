//! `tensorwire convert`.

mod names;
mod npz;
mod safetensors;
mod values;

use std::borrow::Cow;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use tensorwire::{DType, Pass};
use tensorwire_tools::{Item, check_work};

use crate::error::{Error, Result};
use crate::filter::FilterFlags;
use crate::input::{ModelFlags, PATH_HELP, Reads};
use crate::ui::terminal::{self, Repeated};
use crate::ui::text::{Count, Name, Plural, Size};
use crate::{Answer, output};

/// Write the tensors as safetensors or npz
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tensorwire convert model.onnx model.safetensors
  tensorwire convert training/ weights.npz --human-names --drop-optimizer
  tensorwire convert model.onnx half.safetensors --dtype bfloat16")]
pub struct Args {
    #[arg(help = PATH_HELP)]
    path: PathBuf,
    /// The file to write, which ends in .safetensors or .npz
    out: PathBuf,
    /// Cast floating-point tensors to this dtype
    #[arg(long, value_parser = float_parser())]
    dtype: Option<DType>,
    /// Name variables as the checkpoint's object graph does: dense/kernel
    #[arg(long)]
    human_names: bool,
    #[command(flatten)]
    filter: FilterFlags,
    #[command(flatten)]
    input: ModelFlags,
}

fn float_parser() -> impl TypedValueParser<Value = DType> {
    PossibleValuesParser::new([DType::F16, DType::BF16, DType::F32, DType::F64].map(DType::name))
        .try_map(|name| name.parse::<DType>())
}

/// A tensor as it will be written.
struct Planned<'m> {
    entry: Item<'m>,
    name: String,
    dtype: DType,
}

impl Planned<'_> {
    fn bytes(&self) -> u64 {
        self.entry.elements().saturating_mul(self.dtype.size().unwrap_or(0) as u64)
    }
}

/// Writes the values of one item.
type Payload<'a> = dyn FnMut(&mut dyn Write, &Planned<'_>) -> Result<()> + 'a;

#[derive(Clone, Copy, PartialEq)]
enum Target {
    Safetensors,
    Npz,
}

impl Target {
    fn of(path: &Path) -> Result<Self> {
        let suffix = path.extension().unwrap_or_default();
        [Self::Safetensors, Self::Npz]
            .into_iter()
            .find(|target| suffix.eq_ignore_ascii_case(target.name()))
            .ok_or_else(|| Error::file(path, "the output must end in .safetensors or .npz"))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Safetensors => "safetensors",
            Self::Npz => "npz",
        }
    }

    fn holds(self, dtype: DType) -> bool {
        match self {
            Self::Safetensors => safetensors::code(dtype).is_some(),
            Self::Npz => npz::code(dtype).is_some(),
        }
    }

    /// A dtype of this format that holds every value of `dtype`, if there is one.
    fn widen(self, dtype: DType) -> Option<DType> {
        match dtype {
            _ if self.holds(dtype) => Some(dtype),
            _ if dtype.is_float() => Some(DType::F32),
            DType::I2 | DType::I4 => Some(DType::I8),
            DType::U2 | DType::U4 => Some(DType::U8),
            _ => None,
        }
    }

    fn legal_name(self, name: &str) -> Cow<'_, str> {
        let name = match self {
            Self::Npz => names::archive_path(name).into(),
            Self::Safetensors if name == safetensors::RESERVED_NAME => format!("{name}_").into(),
            Self::Safetensors => Cow::from(name),
        };
        if name.is_empty() { "tensor".into() } else { name }
    }
}

pub fn run(args: &Args) -> Result<Answer> {
    let target = Target::of(&args.out)?;
    if let Some(dtype) = args.dtype.filter(|&dtype| !target.holds(dtype)) {
        return Err(Error::file(&args.out, format_args!("{} has no {dtype}", target.name())));
    }
    let model = args.input.open(&args.path, Reads::Through)?;
    let entries = args.filter.filter().select(&model)?;
    let mut notes = Notes::new();
    let mut items = plan(entries, target, args, &mut notes)?;
    check_work(&model, items.iter().map(|item| item.entry), Pass::Expanded)?;

    let bytes = items.iter().map(Planned::bytes).fold(0, u64::saturating_add);
    let progress = terminal::progress("converting", bytes);
    output::write_file(&args.out, &args.path, &model, |out| {
        let payload: &mut Payload<'_> = &mut |out, item| {
            let Planned { entry, dtype, .. } = *item;
            if values::write(&mut progress.wrap_write(out), &entry.entry().tensor()?, dtype)? {
                let identity = entry.identity();
                notes.overflowed.push(format_args!("{identity} overflows {dtype} to infinity"));
            }
            Ok(())
        };
        match target {
            Target::Safetensors => safetensors::write(out, &mut items, payload),
            Target::Npz => npz::write(out, &items, payload),
        }
    })?;
    drop(progress);

    let skipped = match notes.finish() {
        0 => String::new(),
        count => format!("; skipped {}", Count(count)),
    };
    let (tensors, path) = (Plural(items.len() as u64, "tensor"), args.out.display());
    terminal::note(format_args!("wrote {tensors}, {}, to {path}{skipped}", Size(bytes)));
    Ok(Answer::Fine)
}

/// Decides what is written, and under which name and dtype. It reads no values.
fn plan<'m>(
    entries: impl Iterator<Item = Item<'m>>,
    target: Target,
    args: &Args,
    notes: &mut Notes,
) -> Result<Vec<Planned<'m>>> {
    let mut items = Vec::new();
    for entry in entries {
        entry.layout()?;
        let (identity, format) = (entry.identity(), target.name());
        let stored = entry.dtype().unquantized();
        let wanted = args.dtype.filter(|_| stored.is_float()).unwrap_or(stored);
        match target.widen(wanted) {
            None => {
                notes.skipped.push(format_args!("skipped {identity}: {format} has no {stored}"))
            }
            Some(_) if target == Target::Npz && entry.shape().len() > npz::MAX_RANK => {
                notes.skipped.push(format_args!("skipped {identity}: too many axes for NumPy"));
            }
            Some(dtype) => {
                if dtype != wanted {
                    let reason = format_args!("{format} has no {stored}");
                    notes.widened.push(format_args!("widened {identity} to {dtype}: {reason}"));
                }
                items.push(Planned { entry, name: String::new(), dtype });
            }
        }
    }

    let wanted = |item: &Planned<'m>| match args.human_names {
        true => item.entry.human_name().unwrap_or(item.entry.short_name()),
        false => item.entry.name(),
    };
    let legal: Vec<_> = items.iter().map(|item| target.legal_name(wanted(item))).collect();
    for (item, name) in items.iter_mut().zip(names::distinct(&legal)) {
        if name != wanted(item) {
            let identity = item.entry.identity();
            notes.renamed.push(format_args!("renamed {identity} to {}", Name(&name)));
        }
        item.name = name;
    }
    Ok(items)
}

/// Each way in which the output is not simply the input.
struct Notes {
    renamed: Repeated,
    widened: Repeated,
    overflowed: Repeated,
    skipped: Repeated,
}

impl Notes {
    fn new() -> Self {
        let [renamed, widened, overflowed, skipped] = ["renamed", "widened", "overflow", "skipped"]
            .map(|what| Repeated::new(terminal::note, what));
        Self { renamed, widened, overflowed, skipped }
    }

    /// Prints the notes, and returns how many tensors were skipped.
    fn finish(self) -> u64 {
        self.renamed.finish();
        self.widened.finish();
        self.overflowed.finish();
        self.skipped.finish()
    }
}
