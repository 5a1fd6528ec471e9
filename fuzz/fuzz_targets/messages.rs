//! Every public message: decode, encode, merge and print.

#![no_main]

use tensorwire::{Message, onnx, tf};

/// A macro, because the decoded copies borrow for shorter lifetimes than one type can name.
macro_rules! round_trip {
    ($type:ty) => {
        |input: &[u8]| {
            <$type>::decode_delimited(input).for_each(drop);
            let Ok(message) = <$type>::decode(input) else { return };
            tensorwire_fuzz::printable(&message.to_text());

            let bytes = message.to_vec();
            assert_eq!(bytes.len(), message.encoded_len());
            assert_eq!(<$type>::decode(&bytes).unwrap(), message.clone().into_owned());

            let mut stream = Vec::new();
            message.encode_delimited(&mut stream);
            message.write_delimited_to(&mut stream).unwrap();
            let read: Result<Vec<_>, _> = <$type>::decode_delimited(&stream).collect();
            assert_eq!(read.unwrap(), [message.clone(), message.clone()]);

            let mut merged = message.clone();
            merged.merge(message);
            assert_eq!(<$type>::decode(&bytes.repeat(2)).unwrap(), merged);
        }
    };
}

const TYPES: &[fn(&[u8])] = &[
    round_trip!(tf::TensorProto),
    round_trip!(tf::TensorDescription),
    round_trip!(tf::TensorInfo),
    round_trip!(tf::SignatureDef),
    round_trip!(tf::ModelSpec),
    round_trip!(onnx::TensorProto),
    round_trip!(onnx::SparseTensorProto),
    round_trip!(onnx::ValueInfoProto),
    round_trip!(onnx::DenotationConstProto),
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| TYPES.iter().for_each(|check| check(input)));
