//! The streaming printer, against protobuf's text format and the library's decoded messages.

use std::{fs, io};

use fastrand::Rng;
use tensorwire::jobs::dump::{Dumper, Framing};
use tensorwire::{
    Error, ErrorKind, Input, Limit, Limits, Message, Options, RawFields, Source, onnx, tf,
};
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::{Wire, message};

fn typed(name: &str) -> Dumper {
    Dumper::new().message_type(Some(name)).unwrap()
}

fn dump(dumper: &Dumper, bytes: &[u8]) -> Result<String, Error> {
    dump_within(dumper, bytes, Limits::new())
}

fn dump_within(dumper: &Dumper, bytes: &[u8], limits: Limits) -> Result<String, Error> {
    /// Not in memory, so it is read through a window.
    struct Ranges(Vec<u8>);
    impl Source for Ranges {
        fn size(&self) -> u64 {
            self.0.size()
        }

        fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
            self.0.read_at(buffer, offset)
        }
    }
    let (input, mut text) = (Input::source(Ranges(bytes.to_vec())), Vec::new());
    dumper.write(input, &Options::new().limits(limits), &mut text)?;
    Ok(String::from_utf8(text).unwrap())
}

#[test]
fn models_print_as_protobuf_prints_them() {
    // Python and Rust spell a float's exponent differently.
    fn split(line: &str) -> (&str, Option<f64>) {
        let float = line.split_once(": ").filter(|(_, value)| value.contains(['.', 'e']));
        float
            .and_then(|(name, value)| Some((name, Some(value.parse().ok()?))))
            .unwrap_or((line, None))
    }
    let all = "\n".to_owned() + &fs::read_to_string(path("text_format.txt")).unwrap();
    let cases = Vec::from_iter(all.split("\n== ").skip(1));
    assert_eq!(cases.len(), 8);
    for case in cases {
        let (head, expected) = case.split_once('\n').unwrap();
        let (file, name) = head.split_once(' ').unwrap();
        let text = dump(&typed(name), &fs::read(path(file)).unwrap()).unwrap();
        for (number, (ours, theirs)) in text.lines().zip(expected.lines()).enumerate() {
            assert_eq!(split(ours), split(theirs), "{file}, line {number}");
        }
        assert_eq!(text.lines().count(), expected.lines().count(), "{file}");
    }
}

/// Fields with low numbers, in any order, of any wire type and often repeated.
fn random_message(rng: &mut Rng, depth: u32) -> Wire {
    const TEXTS: [&[u8]; 6] =
        [b"", b"a", b"b\"\n", b"\xff", "é\u{202e}".as_bytes(), b"\0\0\0\x80\x01\0\xc0\x7f"];
    const NUMBERS: [i64; 8] = [0, 1, 2, 9, 101, -1, 1 << 32, i64::MIN];
    (0..rng.usize(..6)).fold(message(), |fields, _| {
        let most = if rng.bool() { 5 } else { 19 };
        let number = rng.u32(1..=most);
        match rng.u32(..if depth == 0 { 7 } else { 14 }) {
            0..3 => fields.int(number, NUMBERS[rng.usize(..NUMBERS.len())]),
            3..5 => fields.bytes(number, TEXTS[rng.usize(..TEXTS.len())]),
            5 => fields.tag(number, 5).raw(rng.u32(..).to_le_bytes()),
            6 => fields.tag(number, 1).raw(rng.u64(..).to_le_bytes()),
            7 => fields.tag(number, 3).raw(random_message(rng, depth - 1)).tag(number, 4),
            _ => fields.bytes(number, random_message(rng, depth - 1)),
        }
    })
}

/// Holds the text, or else the error's message, to the library's. Returns whether it is text.
fn agrees<'a, M: Message<'a>>(bytes: &'a [u8], limits: Limits) -> bool {
    let dumper = if M::NAME == "google.protobuf.Empty" { Dumper::new() } else { typed(M::NAME) };
    let expected = M::decode_with(bytes, &limits).map(|message| message.to_text());
    let expected = expected.map_err(|error| format!("memory: {error}"));
    let dumped = dump_within(&dumper, bytes, limits).map_err(|error| error.to_string());
    // The library leaves a `type_state` encoded, so it neither names nor checks what is in one.
    let holders = ["TensorInfo", "CompositeTensor", "TypeSpecProto", "SignatureDef"];
    let may_have_state = dumped.as_ref().map_or(true, |text| text.contains("type_state"));
    if may_have_state && holders.iter().any(|name| M::NAME.ends_with(name)) {
        assert!(dumped.is_err() || expected.is_ok(), "{} {bytes:x?}", M::NAME);
        return false;
    }
    assert_eq!(dumped, expected, "{} {bytes:x?}", M::NAME);
    expected.is_ok()
}

fn count_agreeing_texts(bytes: &[u8], limits: Limits) -> usize {
    macro_rules! each {
        ($($module:ident::{$($type:ident),*})*) => {
            [agrees::<RawFields>(bytes, limits), $($(agrees::<$module::$type>(bytes, limits),)*)*]
        };
    }
    let printed = each! {
        tf::{
            TensorProto, TensorShapeProto, Dim, ResourceHandleProto, DtypeAndShape,
            VariantTensorDataProto, TensorDescription, AllocationDescription, TensorInfo, CooSparse,
            CompositeTensor, TypeSpecProto, SignatureDef, ModelSpec, Int64Value
        }
        onnx::{
            TensorProto, Segment, SparseTensorProto, ValueInfoProto, TypeProto, TensorType,
            SparseTensorType, SequenceType, MapType, OptionalType, OpaqueType, TensorShapeProto,
            Dimension, DenotationConstProto, OperatorSetIdProto, StringStringEntryProto
        }
    };
    printed.into_iter().filter(|&is_text| is_text).count()
}

#[test]
fn any_bytes_print_as_the_library_prints_them() {
    let (mut rng, mut texts) = (Rng::with_seed(1), 0);
    for round in 0..1500 {
        let mut bytes = random_message(&mut rng, 4).int(20, 1).to_vec();
        if round % 4 == 0 {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.u8(..);
        }
        let depth = if round % 5 == 0 { 2 } else { 100 };
        texts += count_agreeing_texts(&bytes, Limits::new().with(Limit::Depth, depth));
    }
    assert!(texts > 20_000, "only {texts} were messages");
}

#[test]
fn every_dtype_has_the_name_that_the_library_gives_it() {
    for dtype in 0..200 {
        assert!(agrees::<tf::TensorProto>(&message().int(1, dtype), Limits::new()));
    }
}

#[test]
fn values_may_cross_the_end_of_the_window() {
    let text = "aé重😀\u{202e}".repeat(3000);
    let varints = (0..9000).fold(message(), |run, n: u64| run.varint(n << (n % 50)));
    for shift in 0..13 {
        let tensor = message().bytes(12, "x".repeat(shift)).bytes(8, &text).bytes(7, &varints);
        let tensor = tensor.bytes(10, &text.as_bytes()[..20_000]);
        assert!(agrees::<onnx::TensorProto>(&tensor, Limits::new()));
        assert!(agrees::<RawFields>(&tensor, Limits::new()));
    }
    // Fields that are printed in turn lie more than a window apart.
    let apart = message().int(1, 3).bytes(9, vec![b'a'; 1 << 20]).int(2, 1).int(1, 4);
    assert!(agrees::<onnx::TensorProto>(&apart, Limits::new()));
}

#[test]
fn nesting_is_bounded() {
    let nested = |levels| message().int(1, 1).inside(&[15, 3].repeat(levels));
    let highest = Limits::new().with(Limit::Depth, u64::MAX);
    assert!(agrees::<tf::TensorProto>(&nested(125), highest));
    assert!(!agrees::<tf::TensorProto>(&nested(126), highest));
    assert!(agrees::<RawFields>(&nested(1000), highest));
    assert!(!agrees::<RawFields>(&[0x0b; 100_000], highest));
}

#[test]
fn only_maps_and_merges_take_memory() {
    let dumper = typed("tensorflow.SignatureDef");
    let limits = Limits::new().with(Limit::Memory, 10_000);
    let is_refused = |bytes: Wire| {
        dump_within(&dumper, &bytes, limits)
            .is_err_and(|it| it.kind() == ErrorKind::Limit(Limit::Memory))
    };
    let keys =
        |distinct| (0..1000).map(move |n| message().bytes(1, (n % distinct as u32).to_string()));
    assert!(is_refused(message().each(1, keys(1000))));
    assert!(!is_refused(message().each(1, keys(10))));
    assert!(is_refused(message().bytes(1, [b'a'; 20_000]).inside(&[1])));
    assert!(is_refused(message().each(2, (0..1000).map(|_| message().int(2, 1))).inside(&[1])));
    assert!(!is_refused(message().bytes(10, [1; 100_000]).inside(&[4, 2])));
}

#[test]
fn a_type_state_has_names_in_any_message() {
    let spec = message().bytes(13, "x").inside(&[2]);
    let text = dump(&typed("tensorflow.TypeSpecProto"), &spec).unwrap();
    assert_eq!(text, "type_state {\n  string_value: \"x\"\n}\n");
}

#[test]
fn large_values_are_elided() {
    let tensor = message().int(1, 3).bytes(4, [0; 12]).bytes(8, "a long name").bytes(9, "eight by");
    let tensor = tensor.each(6, ["12345", "67890"]).bytes(99, [0; 9]);
    let expected = "dims: 3\n# float_data: 12 bytes elided\n# string_data: 10 bytes elided\n\
        # name: 11 bytes elided\nraw_data: \"eight by\"\n# 99: 9 bytes elided\n";
    assert_eq!(dump(&typed("onnx.TensorProto").elide_above(8), &tensor).unwrap(), expected);
}

#[test]
fn every_byte_of_a_record_is_checked() {
    use tensorwire_testing::wire::tf::record;

    let file = record(b"\x08\x01").raw(record(b"")).to_vec();
    let dumper = Dumper::new().framing(Framing::Records);
    assert_eq!(dump(&dumper, &file).unwrap(), "# message 0: 2 bytes\n1: 1\n# message 1: 0 bytes\n");
    for at in 0..file.len() {
        let mut damaged = file.clone();
        damaged[at] ^= 1;
        assert!(dump(&dumper, &damaged).unwrap_err().is_damage(), "byte {at}");
        assert_eq!(dump(&dumper, &file[..at]).is_ok(), matches!(at, 0 | 18), "cut at {at}");
    }
}
