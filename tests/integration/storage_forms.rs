//! Both `TensorProto`s, in every dtype, storage form and field order, against prost; and
//! by range against in memory.

use proptest::collection::vec;
use proptest::prelude::*;
use tensorwire::{DType, Format, Options, onnx, tf};
use tensorwire_testing::files::Files;
use tensorwire_testing::oracle::{self, ONNX_DTYPES, TF_DTYPES};
use tensorwire_testing::wire::{self, Wire, message};
use tensorwire_testing::{agree, ranged};

use crate::check;

const CASES: u32 = 1500;

/// All that is random about a tensor. `words` has enough for any shape.
#[derive(Clone, Debug)]
struct Recipe {
    dims: Vec<i64>,
    words: Vec<u64>,
    is_raw: bool,
    /// The lengths of packed runs, in turn. 0 stands for one value under a tag of its own.
    runs: Vec<usize>,
    /// Sort keys that shuffle the fields.
    order: Vec<u8>,
}

fn recipes() -> impl Strategy<Value = Recipe> {
    let dims = prop_oneof![vec(0..4i64, 0..5), vec(1..200i64, 1)];
    // Varints of every length, and negative numbers.
    let word = (any::<u64>(), 0..64u32, any::<bool>())
        .prop_map(|(bits, shift, negate)| if negate { !(bits >> shift) } else { bits >> shift });
    let runs = prop_oneof![Just(vec![usize::MAX]), Just(vec![0]), vec(0..40usize, 1..5)];
    (dims, vec(word, 1..60), any::<bool>(), runs, vec(any::<u8>(), 1..12))
        .prop_map(|(dims, words, is_raw, runs, order)| Recipe { dims, words, is_raw, runs, order })
}

impl Recipe {
    fn len(&self) -> usize {
        self.dims.iter().product::<i64>() as usize
    }

    fn words(&self, count: usize) -> impl Iterator<Item = u64> {
        self.words.iter().copied().cycle().take(count)
    }

    fn bytes(&self, count: usize) -> Vec<u8> {
        self.words(count).flat_map(u64::to_le_bytes).take(count).collect()
    }

    fn strings(&self, count: usize) -> impl Iterator<Item = Vec<u8>> {
        self.words(count).map(|word| word.to_le_bytes().repeat(20)[..word as usize % 160].to_vec())
    }

    /// `count` entries of a repeated field, as a list of occurrences.
    fn repeated(&self, field: u32, dtype: DType, count: usize) -> Vec<Wire> {
        let (wire_type, width) = match dtype {
            DType::String => {
                return self.strings(count).map(|s| message().bytes(field, s)).collect();
            }
            DType::F32 | DType::C64 => (5, Some(4)),
            DType::F64 | DType::C128 => (1, Some(8)),
            _ => (0, None),
        };
        let put = |wire: Wire, word: u64| match width {
            Some(width) => wire.raw(&word.to_le_bytes()[..width]),
            None => wire.varint(word),
        };
        let (mut words, mut runs) = (self.words(count).peekable(), self.runs.iter().cycle());
        let occurrence = || {
            words.peek()?;
            Some(match *runs.next()? {
                0 => put(message().tag(field, wire_type), words.next()?),
                len => message().bytes(field, words.by_ref().take(len).fold(message(), put)),
            })
        };
        std::iter::from_fn(occurrence).collect()
    }

    /// Joins the fields in a random order, among some that mean nothing.
    fn shuffle(&self, fields: impl IntoIterator<Item = Wire>, unused_field: u32) -> Wire {
        let unknown = message().int(99, 1).tag(98, 3).bytes(1, "in a group").tag(98, 4);
        let noise = [unknown, message().bytes(unused_field, [1; 8])];
        let noise = noise.into_iter().take(self.order.len() % 3);
        let mut keyed: Vec<_> = self.order.iter().cycle().zip(noise.chain(fields)).collect();
        keyed.sort_by_key(|&(key, _)| key);
        keyed.into_iter().fold(message(), |wire, (_, field)| wire.raw(field))
    }
}

fn words_per_element(dtype: DType) -> usize {
    if dtype.is_complex() { 2 } else { 1 }
}

/// `stored` is how many entries the typed field has, if not one for each element.
fn tf_tensor(number: usize, recipe: &Recipe, stored: Option<usize>) -> Wire {
    let ((dtype, field), len) = (TF_DTYPES[number - 1], recipe.len());
    let stored = stored.unwrap_or(len * words_per_element(dtype));
    let content = |bytes: Vec<u8>| vec![message().bytes(wire::tf::TENSOR_CONTENT, bytes)];
    let values = match (recipe.is_raw, dtype.size()) {
        (true, _) if dtype == DType::Bool => {
            content(recipe.words(len).map(|w| w as u8 & 1).collect())
        }
        (true, Some(size)) => content(recipe.bytes(len * size)),
        (true, None) => {
            let lengths = recipe.strings(len).fold(message(), |w, s| w.varint(s.len() as u64));
            content(recipe.strings(len).fold(lengths, Wire::raw).0)
        }
        (false, _) if field == 18 => vec![message().bytes(field, recipe.bytes(stored))],
        (false, _) => recipe.repeated(field, dtype, stored),
    };
    // Shapes merge, so each dimension can have a message of its own.
    let shape = recipe.dims.iter().map(|&size| message().bytes(2, wire::tf::shape(&[size])));
    let fields = shape.chain([message().int(1, number as i64)]).chain(values);
    recipe.shuffle(fields, if field == 6 { 10 } else { 6 })
}

fn onnx_tensor(number: usize, recipe: &Recipe) -> Wire {
    let ((dtype, field), len) = (ONNX_DTYPES[number - 1], recipe.len());
    let byte_len = |bits: u32| (len * bits as usize).div_ceil(8);
    let values = match dtype.bits() {
        Some(bits) if recipe.is_raw => {
            vec![message().bytes(wire::onnx::RAW_DATA, recipe.bytes(byte_len(bits)))]
        }
        Some(bits @ (2 | 4)) => recipe.repeated(field, dtype, byte_len(bits)),
        _ => recipe.repeated(field, dtype, len * words_per_element(dtype)),
    };
    let dim = |&size: &i64| match size % 2 {
        0 => message().int(1, size),
        _ => message().bytes(1, message().varint(size as u64)),
    };
    let fields = recipe.dims.iter().map(dim).chain([message().int(2, number as i64)]).chain(values);
    recipe.shuffle(fields, if field == 10 { 7 } else { 10 })
}

#[test]
fn tensorflow_tensors_equal_prosts() {
    // Resources and variants have no values to compare.
    let numbers = prop_oneof![1..20usize, 22..=TF_DTYPES.len()];
    let stored = proptest::option::of(0..30usize);
    check(CASES, (numbers, recipes(), stored), |(number, recipe, stored)| {
        let bytes = tf_tensor(number, &recipe, stored);
        let tensor = tf::decode_tensor(&bytes).unwrap();
        assert!(oracle::check_tf(&bytes, &tensor));
        agree::tensor(&tensor).unwrap();
    });
}

#[test]
fn onnx_tensors_equal_prosts() {
    check(CASES, (1..=ONNX_DTYPES.len(), recipes()), |(number, recipe)| {
        let bytes = onnx_tensor(number, &recipe);
        let tensor = onnx::decode_tensor(&bytes).unwrap();
        assert!(oracle::check_onnx(&bytes, &tensor));
        agree::tensor(&tensor).unwrap();
    });
}

/// Shapes that are large enough for their values to be left out of an outline.
fn large_recipes() -> impl Strategy<Value = Recipe> {
    let dims = prop_oneof![vec(1..12i64, 2..4), vec(100..900i64, 1)];
    (recipes(), dims).prop_map(|(recipe, dims)| Recipe { dims, ..recipe })
}

#[test]
fn tensorflow_tensors_read_the_same_by_range() {
    let numbers = prop_oneof![1..20usize, 22..=TF_DTYPES.len()];
    let stored = proptest::option::weighted(0.3, 0..900usize);
    check(
        CASES / 4,
        (numbers, large_recipes(), stored, any::<u64>()),
        |(number, recipe, stored, seed)| {
            let tensor = tf_tensor(number, &recipe, stored);
            let (format, bytes) = match seed % 3 {
                0 => (Format::TfTensor, tensor),
                1 => (Format::TfRecord, wire::tf::record(&tensor).raw(wire::tf::record(&tensor))),
                _ => (
                    Format::TfGraph,
                    wire::tf::constant("a", &tensor).raw(wire::tf::constant("b", &tensor)),
                ),
            };
            let (files, options) =
                (Files::single(bytes.0), Options::new().format(format).checksums(seed % 2 == 0));
            files.clone().open(&options).unwrap();
            ranged::check(&files, &options, seed);
        },
    );
}

#[test]
fn onnx_tensors_read_the_same_by_range() {
    check(
        CASES / 4,
        (1..=ONNX_DTYPES.len(), large_recipes(), any::<u64>()),
        |(number, recipe, seed)| {
            let (tensor, len) = (onnx_tensor(number, &recipe), recipe.len() as i64);
            let graph = match seed % 3 {
                0 => tensor.inside(&[wire::onnx::INITIALIZER]),
                // An attribute's tensor in two parts, which merge.
                1 => message()
                    .bytes(5, tensor)
                    .bytes(5, message().bytes(8, "w"))
                    .inside(&[wire::onnx::NODE, 5]),
                _ => {
                    let values = onnx_tensor(number, &Recipe { dims: vec![len], ..recipe });
                    let indices = wire::onnx::integers(
                        "",
                        &[len],
                        &Vec::from_iter((0..len).rev().map(|i| 2 * i)),
                    );
                    wire::onnx::sparse(&values, &indices, &[len, 2])
                        .inside(&[wire::onnx::SPARSE_INITIALIZER])
                }
            };
            let files = Files::single(
                wire::onnx::header().bytes(wire::onnx::GRAPH, graph.clone().raw(graph)).0,
            );
            files
                .clone()
                .open(&Options::new())
                .unwrap()
                .entries()
                .for_each(|entry| _ = entry.verify().unwrap());
            ranged::check(&files, &Options::new(), seed);
        },
    );
}
