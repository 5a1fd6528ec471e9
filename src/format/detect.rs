//! Asks every format about a file, and says what the file is if none claims it.

use super::{Format, foreign};
use crate::base::error::{Error, ErrorKind, Remedy, Result, error};
use crate::catalog::{Claim, Probe};

/// The format of the file.
pub(crate) fn detect(probe: &Probe<'_>) -> Result<Format> {
    if let Some((format, _)) = surest(probe)? {
        return Ok(format);
    }
    foreign::refuse(probe.source)?;
    let is_named = || Format::ALL.iter().any(|format| format.container().is_named(probe.name));
    // Every root message starts with field 1, as a varint or with a length.
    let starts_well = || matches!(probe.start(1)[..], [0x08 | 0x0a]);
    Err(match probe.scanned() {
        // It is probably a damaged model, so say where the damage is.
        Err(damage) if is_named() || starts_well() => damage,
        Err(_) => error!(UnknownFormat, "this is no TensorFlow or ONNX file"),
        Ok(_) => error!(
            UnknownFormat,
            "this is a protobuf message, but its bytes do not tell which; name its format"
        )
        .with_remedy(Remedy::NameFormat),
    })
}

/// The format that takes the bytes for its own, if any does. Only a failure to read is an error.
pub(crate) fn claimed_format(probe: &Probe<'_>) -> Result<Option<Format>> {
    match surest(probe) {
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::OutOfMemory) => Err(error),
        surest => Ok(surest.ok().flatten().map(|(format, _)| format)),
    }
}

/// Refuses a `format` that the user named and the bytes contradict. Protobuf skips the fields that
/// it does not know, so most messages read as any other, though with no tensors.
pub(crate) fn confirm(format: Format, has_tensors: bool, probe: &Probe<'_>) -> Result<()> {
    let claim = format.container().recognise(probe)?;
    probe.check_reads()?;
    if claim > Claim::Mistaken && has_tensors || probe.source.size() == 0 {
        return Ok(());
    }
    match surest(probe)? {
        Some((other, surer)) if surer > claim => Err(contradiction(format, other)),
        _ if claim >= Claim::IfTold => Ok(()),
        _ => foreign::refuse(probe.source)
            .and(Err(error!(UnknownFormat, "this is no {format} file: it has other fields"))),
    }
}

/// Refuses a file that does not read as `format` because it is plainly something else.
pub(crate) fn refuse_other(format: Format, probe: &Probe<'_>) -> Result<()> {
    match surest(probe)? {
        Some((other, Claim::Signed)) if other != format => Err(contradiction(format, other)),
        Some((_, Claim::Signed)) => Ok(()),
        _ => foreign::refuse(probe.source),
    }
}

fn contradiction(format: Format, other: Format) -> Error {
    error!(UnknownFormat, "this is no {format} file: its bytes say that it is {other}")
}

fn surest(probe: &Probe<'_>) -> Result<Option<(Format, Claim)>> {
    let mut surest = None;
    for &format in Format::ALL {
        let claim = format.container().recognise(probe)?;
        if claim > surest.map_or(Claim::IfTold, |(_, claim)| claim) {
            surest = Some((format, claim));
        }
    }
    probe.check_reads().map(|()| surest)
}
