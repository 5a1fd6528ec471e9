//! The gRPC calls that carry no tensors. Any bytes are read as each, and what is written reads back.

#![no_main]

use libfuzzer_sys::arbitrary::Unstructured;
use tensorwire::serving::{Call, Envelope, Metadata, Protocol, TensorSpec};
use tensorwire::{DType, Limits};
use tensorwire_testing::agree;

type Described<'a> = Vec<(&'a str, u8, Vec<i8>)>;

fn query(protocol: Protocol, call: Call, input: &[u8]) {
    let Some(path) = protocol.path(call) else { return };
    assert_eq!(Protocol::of_path(path).map(|it| it.0), Some(protocol));
    _ = protocol.read_health(call, input).inspect_err(agree::error);
    let read = |bytes: &[u8]| protocol.read_query(call, bytes, &Limits::new());
    let Ok(query) = read(input).inspect_err(agree::error) else { return };
    if matches!(call, Call::Metadata | Call::ModelReady) {
        let again = read(&protocol.write_query(call, &query).unwrap()).unwrap();
        assert_eq!((&again.model, &again.version), (&query.model, &query.version));
    }
    for is_healthy in [false, true] {
        let answer = protocol.write_health(call, &query, is_healthy);
        assert_eq!(protocol.read_health(call, &answer).unwrap(), is_healthy);
    }
}

/// In the order of their names, since TF Serving keeps them in a map.
fn specs(described: &Described<'_>) -> Vec<TensorSpec> {
    let mut specs = Vec::from_iter(described.iter().map(|(name, dtype, sizes)| {
        let shape = Vec::from_iter(sizes.iter().take(9).map(|&size| i64::from(size)));
        TensorSpec::new(*name, DType::ALL[usize::from(*dtype) % DType::ALL.len()], &shape)
    }));
    specs.sort_by(|a, b| a.name.cmp(&b.name));
    specs.dedup_by(|a, b| a.name == b.name);
    specs
}

fn rewrite(protocol: Protocol, query: &Envelope, metadata: &Metadata) {
    if let Ok(bytes) = protocol.write_metadata(query, metadata).inspect_err(agree::error) {
        let again = protocol.read_metadata(query, &bytes, &Limits::new()).unwrap();
        assert_eq!((&again.inputs, &again.outputs), (&metadata.inputs, &metadata.outputs));
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for &protocol in Protocol::ALL {
        Call::ALL.iter().for_each(|&call| query(protocol, call, input));
        let unnamed = Envelope::default();
        let read = protocol.read_metadata(&unnamed, input, &Limits::new());
        read.inspect_err(agree::error).iter().for_each(|it| rewrite(protocol, &unnamed, it));
        if let Ok((model, inputs, outputs)) = Unstructured::new(input).arbitrary::<(&str, _, _)>() {
            let metadata = Metadata::new(model, specs(&inputs), specs(&outputs));
            rewrite(protocol, &Envelope::new(model), &metadata);
        }
    }
});
