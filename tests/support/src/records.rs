//! Reads any bytes as records in every way there is, and panics if two ways disagree.

use std::io::{self, Read};

use tensorwire::jobs::{Contents, Filter, verify};
use tensorwire::tf::{
    Example, ExampleParser, FeatureSpec, FeatureValues, RecordReader, RecordWriter, Records,
};
use tensorwire::{DType, Limit, Limits, Options, Result};

use crate::agree;

/// Gives `step` bytes at a time, and is interrupted between them.
struct Trickle<'a> {
    rest: &'a [u8],
    step: usize,
    is_interrupted: bool,
}

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_interrupted = !self.is_interrupted;
        if self.is_interrupted {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let len = buffer.len().min(self.step);
        self.rest.read(&mut buffer[..len])
    }
}

fn text<T>(result: Result<T>) -> Result<T, String> {
    result.inspect_err(agree::error).map_err(|error| error.to_string())
}

/// Holds batches, the stream and skipping to the slice, and verifies the tensors in the records.
pub fn file(bytes: &[u8]) {
    let owned = |record: Result<tensorwire::tf::Record<'_>>| {
        text(record).map(|it| (it.number(), it.offset(), it.bytes().to_vec()))
    };
    let expected: Vec<_> = Records::new(bytes).map(owned).collect();
    let (len, mut records) = (bytes.len() % 3 + 1, Records::new(bytes));
    assert_eq!(
        Vec::from_iter(std::iter::from_fn(|| records.next_batch(len)).flatten().map(owned)),
        expected
    );

    let reader = || {
        let trickle = Trickle { rest: bytes, step: 1 << (bytes.len() % 9), is_interrupted: false };
        RecordReader::new(trickle).limits(Limits::new().with(Limit::Memory, u64::MAX))
    };
    let (mut batches, mut found) = (reader(), Vec::new());
    while let Some(batch) =
        batches.next_batch(len).map_err(|error| found.push(owned(Err(error)))).ok().flatten()
    {
        found.extend(batch.map(owned));
    }
    assert_eq!(found, expected);

    let mut skipping = reader();
    for record in &expected {
        let len = record.as_ref().map(|(.., bytes)| Some(bytes.len() as u64));
        assert_eq!(text(skipping.skip_record()), len.map_err(String::clone));
    }
    if let Ok(contents) =
        Contents::read("records".as_ref(), io::Cursor::new(bytes.to_vec()), &Options::new(), 0)
    {
        _ = text(verify::check_contents(contents, &Filter::new(), true, &(), |_| Ok(())));
    }
}

/// Holds the batch parser to [`Example`]. Where TensorFlow's rules are not protobuf's it may
/// refuse, but it never gives other values.
pub fn example(record: &[u8]) {
    let decoded = text(Example::decode(record));
    let steps = decoded.iter().flat_map(Example::feature_lists).flat_map(|(_, steps)| steps);
    steps.for_each(|step| agree::tensor(step).unwrap());
    for (name, tensor) in decoded.iter().flat_map(Example::features).take(8) {
        agree::tensor(tensor).unwrap();
        let specs = [
            FeatureSpec::ragged(name, tensor.dtype()),
            FeatureSpec::fixed(name, tensor.dtype(), tensor.shape()),
        ];
        for parser in specs.map(|spec| ExampleParser::new([spec]).unwrap()) {
            let file = file_of(&[record]);
            let Ok(columns) = text(parser.parse(Records::new(&file))) else { continue };
            let is_same = match &columns[0].values {
                FeatureValues::Int64(values) => *tensor.values::<i64>().unwrap() == **values,
                FeatureValues::Float(values) => tensor
                    .values::<f32>()
                    .unwrap()
                    .iter()
                    .map(|x| x.to_bits())
                    .eq(values.iter().map(|x| x.to_bits())),
                FeatureValues::Bytes(values) => {
                    Vec::from_iter(tensor.strings().unwrap()) == *values
                }
            };
            assert!(is_same, "{name:?}");
        }
    }
    let twice = file_of(&[record, record]);
    for dtype in [DType::I64, DType::F32, DType::String] {
        let parser =
            ExampleParser::new([FeatureSpec::ragged("ids", dtype), FeatureSpec::ragged("", dtype)])
                .unwrap();
        for column in text(parser.parse(Records::new(&twice))).into_iter().flatten() {
            let len = column.shape[0] as i64;
            assert_eq!(column.row_splits, Some(vec![0, len / 2, len]));
        }
    }
}

/// A TFRecord file of these records.
pub fn file_of(records: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut writer = RecordWriter::new(Vec::new());
    records.iter().for_each(|record| writer.write(record.as_ref()).unwrap());
    writer.finish().unwrap()
}
