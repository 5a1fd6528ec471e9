//! Files of numbered records, and checks of datasets that hold for any bytes.

use std::io::Write;

use tensorwire::dataset::{Batches, Epoch, RecordFiles, RecordIndex};
use tensorwire::tf::{BatchValues, ExampleParser, FeatureSpec, FeatureValues, Records};
use tensorwire::{DType, Input, Limit, Limits};

use crate::wire::message;
use crate::{agree, records};

type IdsAndSkipped = (Vec<i64>, Vec<String>);

/// An Example with this `id`, and so many bytes besides.
pub fn numbered(id: i64, filler: usize) -> Vec<u8> {
    let entry = |name, feature| message().bytes(1, name).bytes(2, feature);
    let id = entry("id", message().int(1, id).inside(&[3]));
    let filler = entry("filler", message().bytes(1, vec![7; filler]).inside(&[1]));
    message().each(1, [id, filler]).inside(&[1]).0
}

/// One gzip stream.
pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut out = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    out.write_all(bytes).unwrap();
    out.finish().unwrap()
}

/// Files that are called `file0`, `file1` and so on.
pub fn in_memory(files: impl IntoIterator<Item = Vec<u8>>) -> RecordFiles {
    let named = |(at, bytes)| Input::bytes(bytes).named(format!("file{at}"));
    RecordFiles::exactly(files.into_iter().enumerate().map(named))
}

/// Parses what [`numbered`] writes.
pub fn id_parser() -> ExampleParser {
    ExampleParser::new([FeatureSpec::fixed("id", DType::I64, &[])]).unwrap()
}

/// The ids of the next batch, and the errors of the records that it lacks.
pub fn next_ids(batches: &mut Batches) -> Option<Result<IdsAndSkipped, String>> {
    let next = batches.next().map(|it| it.inspect_err(agree::error).map_err(|it| it.to_string()));
    let skipped = Vec::from_iter(batches.take_skipped().iter().map(ToString::to_string));
    let ids = match next {
        None if skipped.is_empty() => return None,
        None => Vec::new(),
        Some(Err(error)) => return Some(Err(error)),
        Some(Ok(mut batch)) => match batch.columns.remove(0).values {
            BatchValues::Int64(ids) => ids,
            _ => unreachable!(),
        },
    };
    Some(Ok((ids, skipped)))
}

/// Takes any bytes for a file. Sound ones read as `Records` has them, and any epoch over them gives
/// the same batches if it is resumed after each.
pub fn file(bytes: &[u8]) {
    let limits = Limits::new().with(Limit::Memory, 1 << 20);
    let files = in_memory([bytes.to_vec(), bytes.to_vec()]).limits(limits);
    if let Ok(sound) =
        Records::new(bytes).map(|it| Ok(it?.bytes())).collect::<tensorwire::Result<Vec<_>>>()
    {
        let index = RecordIndex::new(files.clone()).unwrap();
        let index = RecordIndex::from_numbers(files.clone(), &index.to_numbers()).unwrap();
        assert_eq!(index.read(&Vec::from_iter(0..index.len())).unwrap(), sound.repeat(2));
    }
    let choice = bytes.len() as u64;
    let epoch =
        Epoch::new(1 + choice % 3).skip_damaged(true).threads(1).rank(0, 1 + choice / 3 % 3);
    let epoch = if (choice / 9).is_multiple_of(2) {
        epoch
    } else {
        epoch.shuffle(choice).shuffle_buffer(3)
    };
    let parser = ExampleParser::new([FeatureSpec::ragged("id", DType::I64)]).unwrap();
    let mut whole = epoch.start(files.clone(), parser.clone()).unwrap();
    for _ in 0..6 {
        let mut resumed =
            epoch.resume(files.clone(), parser.clone(), &whole.state().unwrap()).unwrap();
        let next = next_ids(&mut whole);
        assert_eq!(next_ids(&mut resumed), next);
        if !matches!(next, Some(Ok((ids, _))) if !ids.is_empty()) {
            break;
        }
    }
}

/// Takes any bytes for a record. Whatever is parsed from it is written so that it parses the same.
pub fn record(bytes: &[u8]) {
    let (named, file) = (FeatureSpec::shaped, records::file_of(&[bytes, bytes]));
    let specs = [
        named("boxes", DType::BF16, &[None, Some(2)]).serialized().padded(None, &[1, 2]),
        named("ids", DType::I64, &[None, Some(2)]).padded(Some(9), &[]),
        FeatureSpec::fixed("ids", DType::I64, &[2]).with_default(FeatureValues::Int64(vec![-1])),
        FeatureSpec::fixed("weights", DType::F32, &[])
            .with_default(FeatureValues::Float(vec![0.5])),
        FeatureSpec::fixed("tags", DType::String, &[2])
            .with_default(FeatureValues::Bytes(vec![b"a", b"b"])),
        named("image", DType::F32, &[Some(2), Some(3)]).serialized(),
        FeatureSpec::ragged("image", DType::F32).serialized(),
        named("mask", DType::Bool, &[None, None, Some(2)]).serialized(),
        named("sound", DType::I16, &[None]).raw(),
        named("words", DType::String, &[None]).serialized(),
        named("frames", DType::U8, &[None]).serialized().feature_list(false),
        named("points", DType::F32, &[Some(2)]).feature_list(true),
        named("tags", DType::String, &[]).feature_list(false),
        named("tokens", DType::I64, &[None]).feature_list(false),
    ];
    let limits = Limits::new().with(Limit::Expansion, 1 << 16);
    for parser in specs.map(|spec| ExampleParser::new([spec]).unwrap()) {
        let index = RecordIndex::new(in_memory([file.clone()]).limits(limits)).unwrap();
        let Ok(batch) = index.parse(&parser, &[0, 1]).inspect_err(agree::error) else { continue };
        let mut written = Vec::new();
        parser
            .encode(&batch, |record| {
                written.push(record.to_vec());
                Ok(())
            })
            .unwrap();
        let again = parser.parse_batch(Records::new(&records::file_of(&written))).unwrap();
        // As text, so that a NaN equals itself.
        assert_eq!(format!("{again:?}"), format!("{batch:?}"));
    }
}
