//! The calls of TF Serving and KServe: held to prost's generated code, as models, and written again.

#![no_main]

use tensorwire::serving::{Protocol, Received, TensorWriter};
use tensorwire::{DType, Format, Limits, Options};
use tensorwire_fuzz::same;
use tensorwire_testing::{agree, calls, files::Files};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    calls::check(input);
    tensorwire_fuzz::containers(input, &[Format::KserveRequest, Format::KserveResponse]);
    for (protocol, format) in
        [(Protocol::Tf, Format::TfPredictRequest), (Protocol::Kserve, Format::KserveRequest)]
    {
        let Ok(request) = protocol.read_request(input, &Limits::new()) else { continue };
        if let Ok(model) = Files::single(input).open(&Options::new().format(format)) {
            assert_eq!(model.len(), request.tensors.len());
            for (entry, (_, tensor)) in model.entries().zip(&request.tensors) {
                same(tensor, entry.tensor());
            }
        }
        rewrite(protocol, &request, input.len());
    }
});

fn rewrite(protocol: Protocol, request: &Received<'_>, prefix: usize) {
    let small = request
        .tensors
        .iter()
        .filter(|(_, it)| it.dtype().size().is_some() || it.dtype() == DType::String);
    let values = small.map(|(name, it)| Some((*name, it, agree::canonical_bytes(it).ok()??)));
    let Some(values) = values.collect::<Option<Vec<_>>>() else { return };
    let writers = values.iter().map(|(name, it, bytes)| {
        let writer = match it.strings() {
            Ok(strings) => TensorWriter::from_strings(strings, it.shape()),
            Err(_) => TensorWriter::from_bytes(it.dtype(), bytes, it.shape()),
        };
        (*name, writer.unwrap())
    });
    if let Ok(response) = protocol.write_response(&request.envelope, writers.clone()) {
        let bytes = response.to_vec();
        let again = protocol.read_response(&bytes, &Limits::new()).unwrap();
        values.iter().zip(again.tensors).for_each(|(old, new)| same(old.1, Ok(new.1)));
    }
    let writer = protocol.write_request(&request.envelope, writers).unwrap().aligned_behind(prefix);
    let bytes = writer.to_vec();
    assert_eq!(writer.to_chunks().concat(), bytes);
    assert!(calls::check(&bytes) > 0);
    let again = protocol.read_request(&bytes, &Limits::new()).unwrap();
    assert_eq!(format!("{:?}", again.envelope), format!("{:?}", request.envelope));
    for ((_, original, _), (_, copy)) in values.iter().zip(again.tensors) {
        same(original, Ok(copy));
    }
}
