//! Random messages, whose fields repeat and come in any order and form, against prost.

use std::hash::{BuildHasher, RandomState};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::strategy::Union;
use prost::Message as _;
use prost::encoding::{double, float, uint64};
use tensorwire::{Message, onnx, tf};

use super::{check, field, number, oracle};

/// The numbers of a message's fields, by what they hold.
struct Schema(&'static [(&'static [u32], Holds)]);

#[derive(Clone, Copy)]
enum Holds {
    Varint,
    Text,
    Bytes,
    Varints,
    Floats,
    Doubles,
    Nested(&'static Schema),
}
use Holds::*;

static TF_TENSOR: Schema = Schema(&[
    (&[1, 3], Varint),
    (&[2], Nested(&TF_SHAPE)),
    (&[4, 8, 18], Bytes),
    (&[5, 9], Floats),
    (&[6, 12], Doubles),
    (&[7, 10, 11, 13, 16, 17], Varints),
    (&[14], Nested(&RESOURCE)),
    (&[15], Nested(&VARIANT)),
]);
static TF_SHAPE: Schema = Schema(&[(&[2], Nested(&SIZE_AND_NAME)), (&[3], Varint)]);
static SIZE_AND_NAME: Schema = Schema(&[(&[1], Varint), (&[2], Text)]);
static RESOURCE: Schema = Schema(&[(&[1, 2, 3, 5], Text), (&[4], Varint), (&[6], Nested(&HELD))]);
static HELD: Schema = Schema(&[(&[1], Varint), (&[2], Nested(&TF_SHAPE))]);
static VARIANT: Schema = Schema(&[(&[1], Text), (&[2], Bytes), (&[3], Nested(&TF_TENSOR))]);
static DESCRIPTION: Schema =
    Schema(&[(&[1], Varint), (&[2], Nested(&TF_SHAPE)), (&[4], Nested(&ALLOCATION))]);
static ALLOCATION: Schema = Schema(&[(&[1, 2, 4, 5, 6], Varint), (&[3], Text)]);
static SIGNATURE: Schema = Schema(&[
    (&[1, 2], Nested(&Schema(&[(&[1], Text), (&[2], Nested(&INFO))]))),
    (&[3], Text),
    (&[4], Nested(&Schema(&[(&[1], Text), (&[2], Nested(&TF_TENSOR))]))),
]);
static INFO: Schema = Schema(&[
    (&[1], Text),
    (&[2], Varint),
    (&[3], Nested(&TF_SHAPE)),
    (&[4], Nested(&Schema(&[(&[1, 2, 3], Text)]))),
    (&[5], Nested(&Schema(&[(&[1], Nested(&TYPE_SPEC)), (&[2], Nested(&INFO))]))),
]);
static TYPE_SPEC: Schema = Schema(&[(&[1, 4], Varint), (&[3], Text)]);
static MODEL_SPEC: Schema =
    Schema(&[(&[1, 3, 4], Text), (&[2], Nested(&Schema(&[(&[1], Varint)])))]);
static ONNX_TENSOR: Schema = Schema(&[
    (&[1, 5, 7, 11], Varints),
    (&[2], Varint),
    (&[4], Floats),
    (&[6, 9], Bytes),
    (&[8, 12], Text),
    (&[10], Doubles),
    (&[13, 16], Nested(&PAIR)),
]);
static PAIR: Schema = Schema(&[(&[1, 2], Text)]);
static VALUE_INFO: Schema =
    Schema(&[(&[1, 3], Text), (&[2], Nested(&TYPE)), (&[4], Nested(&PAIR))]);
static TYPE: Schema = Schema(&[
    (&[1, 8], Nested(&Schema(&[(&[1], Varint), (&[2], Nested(&ONNX_SHAPE))]))),
    (&[4, 9], Nested(&Schema(&[(&[1], Nested(&TYPE))]))),
    (&[6], Text),
    (&[7], Nested(&PAIR)),
]);
static ONNX_SHAPE: Schema = Schema(&[(&[1], Nested(&Schema(&[(&[1], Varint), (&[2, 3], Text)])))]);

fn encoded(schema: &'static Schema, depth: u32) -> BoxedStrategy<Vec<u8>> {
    let Some(depth) = depth.checked_sub(1) else { return Just(Vec::new()).boxed() };
    let kinds = schema.0.iter().map(|&(numbers, holds)| {
        prop::sample::select(numbers).prop_flat_map(move |number| one_field(number, holds, depth))
    });
    vec(Union::new(kinds), 0..6).prop_map(|fields| fields.concat()).boxed()
}

fn one_field(tag: u32, holds: Holds, depth: u32) -> BoxedStrategy<Vec<u8>> {
    let varint = (any::<u64>(), 0..=64u32).prop_map(|(bits, by)| bits.checked_shr(by).unwrap_or(0));
    macro_rules! repeated {
        ($codec:ident, $value:expr) => {{
            let encode = move |(values, packed): (Vec<_>, bool)| {
                let mut out = Vec::new();
                match packed {
                    true => $codec::encode_packed(tag, &values, &mut out),
                    false => $codec::encode_repeated(tag, &values, &mut out),
                }
                out
            };
            (vec($value, 0..5), any::<bool>()).prop_map(encode).boxed()
        }};
    }
    let texts = prop::sample::select(&["", "a", "b", "é\n", "DATA_BATCH", "IMAGE"][..]);
    match holds {
        Varint => varint.prop_map(move |value| number(tag, value)).boxed(),
        Text => texts.prop_map(move |text| field(tag, text)).boxed(),
        Bytes => vec(any::<u8>(), 0..150).prop_map(move |bytes| field(tag, bytes)).boxed(),
        Varints => repeated!(uint64, varint),
        Floats => repeated!(float, prop::num::f32::ANY),
        Doubles => repeated!(double, prop::num::f64::ANY),
        Nested(schema) => encoded(schema, depth).prop_map(move |bytes| field(tag, bytes)).boxed(),
    }
}

macro_rules! agrees_with_prost {
    ($($name:ident: $ours:ty, $theirs:ty, $schema:ident;)*) => {$(
        #[test]
        fn $name() {
            check(200, (encoded(&$schema, 5), encoded(&$schema, 5)), |(first, second)| {
                // Through its encoding, so that NaN equals NaN.
                let by_prost = |bytes: &[u8]| <$theirs>::decode(bytes).unwrap().encode_to_vec();
                let joined = [&first[..], &second].concat();
                let (ours, expected) = (<$ours>::decode(&joined).unwrap(), by_prost(&joined));
                assert!(ours.unknown_fields.is_empty());

                let written = ours.to_vec();
                assert_eq!(by_prost(&written), expected);
                assert_eq!(written.len(), ours.encoded_len());
                let from_prost = <$ours>::decode(&expected).unwrap();
                assert_eq!(from_prost, ours);
                let hasher = RandomState::new();
                assert_eq!(hasher.hash_one(&from_prost), hasher.hash_one(&ours));
                assert_eq!(ours.clone().into_owned(), ours);

                let mut in_two_steps = <$ours>::decode(&first).unwrap();
                in_two_steps.merge_encoded(&second).unwrap();
                assert_eq!(in_two_steps, ours);

                // A zero that is written out replaces a value, which no decoded message can say.
                let (first, second) = (by_prost(&first), by_prost(&second));
                let mut merged = <$ours>::decode(&first).unwrap();
                merged.merge(<$ours>::decode(&second).unwrap());
                assert_eq!(by_prost(&merged.to_vec()), by_prost(&[&first[..], &second].concat()));

                let mut stream = Vec::new();
                ours.encode_delimited(&mut stream);
                let theirs = <$theirs>::decode_length_delimited(&stream[..]).unwrap();
                assert_eq!(theirs.encode_to_vec(), expected);
                theirs.encode_length_delimited(&mut stream).unwrap();
                let read: Vec<_> = <$ours>::decode_delimited(&stream).map(Result::unwrap).collect();
                assert_eq!(read, [ours.clone(), ours]);
            });
        }
    )*};
}

agrees_with_prost! {
    tf_tensor: tf::TensorProto, oracle::TfTensor, TF_TENSOR;
    shape: tf::TensorShapeProto, oracle::TfShape, TF_SHAPE;
    resource_handle: tf::ResourceHandleProto, oracle::Resource, RESOURCE;
    variant: tf::VariantTensorDataProto, oracle::Variant, VARIANT;
    description: tf::TensorDescription, oracle::Description, DESCRIPTION;
    tensor_info: tf::TensorInfo, oracle::Info, INFO;
    signature: tf::SignatureDef, oracle::Signature, SIGNATURE;
    model_spec: tf::ModelSpec, oracle::Spec, MODEL_SPEC;
    onnx_tensor: onnx::TensorProto, oracle::OnnxTensor, ONNX_TENSOR;
    value_info: onnx::ValueInfoProto, oracle::ValueInfo, VALUE_INFO;
}

#[test]
fn a_message_of_another_type_survives_a_round_trip_or_is_refused() {
    check(500, encoded(&TF_TENSOR, 3), |bytes| {
        if let Ok(info) = onnx::ValueInfoProto::decode(&bytes) {
            assert_eq!(onnx::ValueInfoProto::decode(&info.to_vec()).unwrap(), info);
            assert_eq!(info.to_text().is_empty(), bytes.is_empty());
        }
    });
}
